package fakeaws_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/cutover/cutover/internal/sim/fakeaws"
)

func TestAFallbackKeepsWhatTerraformMakesThere(t *testing.T) {
	var forwarded atomic.Int32
	fallback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		forwarded.Add(1)
		w.WriteHeader(http.StatusTeapot)
	}))
	defer fallback.Close()
	s, err := fakeaws.Start(fakeaws.Options{InMemory: true, FallbackURL: fallback.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	ctx, cfg := t.Context(), s.AWSConfig("user")
	// The results are ignored: the test checks only which calls reach the fallback.
	_, _ = ec2.NewFromConfig(cfg).DescribeSecurityGroups(ctx, nil)
	_, _ = ec2.NewFromConfig(cfg).DescribeSubnets(ctx, nil)
	_, _ = ec2.NewFromConfig(cfg).CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{"sg-1"}, Tags: []types.Tag{{Key: new("k")}}})
	_, _ = iam.NewFromConfig(cfg).SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{PolicySourceArn: new("role"), ActionNames: []string{"s3:GetObject"}})
	if got := forwarded.Load(); got != 4 {
		t.Errorf("the fallback got %d of 4 calls", got)
	}
	_, _ = autoscaling.NewFromConfig(cfg).DescribeAutoScalingGroups(ctx, nil)
	_, _ = ec2.NewFromConfig(cfg).DescribeImages(ctx, nil)
	_, _ = ec2.NewFromConfig(cfg).DescribeLaunchTemplates(ctx, nil)
	if got := forwarded.Load() - 4; got != 0 {
		t.Errorf("the fallback got %d calls that are the simulator's", got)
	}
}

func TestAlarmsComeBackInPagesWithTheirNumbers(t *testing.T) {
	s, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	client, thresholds := cloudwatch.NewFromConfig(s.AWSConfig("user")), []float64{-3, 0.5, 100}
	for i, threshold := range thresholds {
		if _, err := client.PutMetricAlarm(t.Context(), &cloudwatch.PutMetricAlarmInput{
			AlarmName: new(fmt.Sprint(i)), MetricName: new("Errors"), Threshold: &threshold, EvaluationPeriods: aws.Int32(2), ComparisonOperator: "LessThanThreshold",
		}); err != nil {
			t.Fatal(err)
		}
	}
	var got [][]float64
	for pages := cloudwatch.NewDescribeAlarmsPaginator(client, &cloudwatch.DescribeAlarmsInput{MaxRecords: aws.Int32(2)}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var read []float64
		for _, alarm := range page.MetricAlarms {
			read = append(read, aws.ToFloat64(alarm.Threshold))
		}
		got = append(got, read)
	}
	if want := "[[-3 0.5] [100]]"; fmt.Sprint(got) != want {
		t.Errorf("the pages have the thresholds %v, want %s", got, want)
	}
}
