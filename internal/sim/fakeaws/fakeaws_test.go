package fakeaws_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ecrsdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	runtime "github.com/aws/aws-lambda-go/lambda"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/eventbridge"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

var epoch = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

// TestMain lets the test binary run as a Lambda function, which finds AWS through its environment variables.
func TestMain(m *testing.M) {
	if os.Getenv("AWS_LAMBDA_FUNCTION_NAME") == "look" {
		runtime.Start(func(ctx context.Context) (string, error) {
			cfg, err := config.LoadDefaultConfig(ctx)
			if err != nil {
				return "", err
			}
			return describeFirstImage(ctx, cfg)
		})
	}
	m.Run()
}

// describeFirstImage returns the digest of the repository's first image, and the time in the reply's Date header.
func describeFirstImage(ctx context.Context, cfg aws.Config) (string, error) {
	out, err := ecrsdk.NewFromConfig(cfg).DescribeImages(ctx, &ecrsdk.DescribeImagesInput{RepositoryName: new("api")})
	if err != nil {
		return "", err
	}
	now, _ := middleware.GetServerTime(out.ResultMetadata)
	return *out.ImageDetails[0].ImageDigest + " " + now.UTC().Format(time.TimeOnly), nil
}

func errorOf[T any](_ T, err error) error { return err }

func start(t *testing.T, options fakeaws.Options) *fakeaws.Sim {
	options.Start = epoch
	s, err := fakeaws.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func assertPushInvokes(t *testing.T, s *fakeaws.Sim, function lambda.Function, wantTime string) {
	function.Name = "look"
	rule := eventbridge.Rule{Name: "pushes", Pattern: `{"detail":{"action-type":["PUSH"]}}`, Targets: []string{"look"}}
	if err := errors.Join(s.RegisterFunction(function), s.PutRule(rule), errorOf(s.CreateRepository("api"))); err != nil {
		t.Fatal(err)
	}
	digest, err := s.Push(ecr.Image{Repository: "api", Tags: []string{"latest"}})
	if err = errors.Join(err, s.AdvanceUntil(time.Hour, func() bool { return len(s.Invocations()) > 0 })); err != nil {
		t.Fatal(err)
	}
	if run := s.Invocations()[0]; strings.Trim(string(run.Response), `"`) != digest+" "+wantTime {
		t.Errorf("the function gave %s, %v; want %s %s", run.Response, run.Err, digest, wantTime)
	}
	if calls := s.Calls(); len(calls) != 1 || calls[0].Caller != "look" {
		t.Errorf("the calls are %+v", calls)
	}
}

func TestAPushReachesAProcessThatCallsBack(t *testing.T) {
	assertPushInvokes(t, start(t, fakeaws.Options{}), lambda.Function{Command: []string{os.Args[0]}}, "03:04:05")
}

func TestInMemoryACallCanStallWhileTimePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, fakeaws.Options{InMemory: true})
		s.Intercept(func(call *wire.Call) gateway.Fault {
			return gateway.Fault{Drop: lambda.Sleep(call.Request.Context(), 10*time.Minute) != nil}
		})
		assertPushInvokes(t, s, lambda.Function{Handler: func(ctx context.Context, _ []byte) ([]byte, error) {
			seen, err := describeFirstImage(ctx, s.AWSConfig("look"))
			return []byte(seen), err
		}}, "03:14:05")
	})
}

func TestEveryServiceAnswersInItsOwnProtocol(t *testing.T) {
	for _, inMemory := range []bool{false, true} {
		cfg, ctx := start(t, fakeaws.Options{InMemory: inMemory}).AWSConfig("test"), t.Context()
		for want, err := range map[string]error{
			"ApplicationDoesNotExistException": errorOf(codedeploy.NewFromConfig(cfg).GetApplication(ctx, &codedeploy.GetApplicationInput{ApplicationName: new("none")})),
			"ResourceNotFoundException":        errorOf(dynamodb.NewFromConfig(cfg).DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: new("none")})),
			"implement ec2:DescribeVpcs":       errorOf(ec2.NewFromConfig(cfg).DescribeVpcs(ctx, nil)),
			"ClusterNotFoundException":         errorOf(ecs.NewFromConfig(cfg).DescribeServices(ctx, &ecs.DescribeServicesInput{Services: []string{"none"}})),
			"TargetGroupNotFound":              errorOf(elb.NewFromConfig(cfg).DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Names: []string{"none"}})),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if who, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil); err != nil || *who.Account != "111122223333" {
			t.Errorf("got %+v, %v", who, err)
		}
	}
}

func TestEnvKeepsAChildOnTheSimulator(t *testing.T) {
	s := start(t, fakeaws.Options{})
	for _, want := range []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint(), "AWS_ACCESS_KEY_ID=" + fakeaws.EnvCaller, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "CHECKPOINT_DISABLE=1",
	} {
		if !slices.Contains(s.Env(), want) {
			t.Errorf("the environment lacks %s", want)
		}
	}
}

func TestTheClockStopsAtALimitAndFlowsAtASpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, fakeaws.Options{InMemory: true})
		if err := s.AdvanceUntil(time.Minute, func() bool { return false }); err == nil || s.Now().Sub(epoch) != time.Minute {
			t.Errorf("got %v at %v", err, s.Now())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second+time.Millisecond)
		defer cancel()
		if s.Run(ctx, 60); s.Now().Sub(epoch) != 2*time.Minute {
			t.Errorf("a second at speed 60 ended at %v", s.Now())
		}
	})
}
