package ecs_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	simecs "github.com/cutover/cutover/internal/sim/fakeaws/ecs"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecs/ecstest"
)

func newWorldWithoutSockets(t *testing.T) *ecstest.World {
	return ecstest.New(t, cloud.Facts{}, simecs.NoSockets())
}

func fargateDefinition() *ecs.RegisterTaskDefinitionInput {
	return &ecs.RegisterTaskDefinitionInput{
		Family: new("web"), Cpu: new("1 vCPU"), Memory: new("2GB"), NetworkMode: types.NetworkModeAwsvpc,
		RequiresCompatibilities: []types.Compatibility{types.CompatibilityFargate},
		ContainerDefinitions: []types.ContainerDefinition{{
			Name: new("app"), Image: new("v1"), PortMappings: []types.PortMapping{{ContainerPort: new(int32(8080))}},
		}},
	}
}

func TestADefinitionKeepsWhatItWasGivenAndGainsDefaults(t *testing.T) {
	w, in := newWorldWithoutSockets(t), fargateDefinition()
	in.EphemeralStorage = &types.EphemeralStorage{SizeInGiB: 30}
	in.ContainerDefinitions[0].DockerLabels = map[string]string{"team": "<shop>"}
	in.ContainerDefinitions[0].HealthCheck = &types.HealthCheck{Command: []string{"CMD", "true"}, Retries: new(int32(9))}
	_, err := w.ECS.RegisterTaskDefinition(t.Context(), in)
	ecstest.Check(t, err)
	out, err := w.ECS.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: new("web")})
	ecstest.Check(t, err)

	got := out.TaskDefinition
	ecstest.Equal(t, "size", []string{*got.Cpu, *got.Memory}, []string{"1024", "2048"})
	ecstest.Equal(t, "storage", got.EphemeralStorage.SizeInGiB, 30)
	ecstest.Equal(t, "compatibilities", got.Compatibilities, []types.Compatibility{"EC2", "FARGATE"})
	ecstest.Equal(t, "container", got.ContainerDefinitions[0], types.ContainerDefinition{
		Name: new("app"), Image: new("v1"), Essential: new(true), DockerLabels: map[string]string{"team": "<shop>"},
		PortMappings: []types.PortMapping{{ContainerPort: new(int32(8080)), HostPort: new(int32(8080)), Protocol: "tcp"}},
		HealthCheck:  &types.HealthCheck{Command: []string{"CMD", "true"}, Interval: new(int32(30)), Timeout: new(int32(5)), Retries: new(int32(9))},
		Environment:  []types.KeyValuePair{}, MountPoints: []types.MountPoint{}, VolumesFrom: []types.VolumeFrom{}, SystemControls: []types.SystemControl{},
	}, cmpopts.IgnoreUnexported(types.ContainerDefinition{}, types.PortMapping{}, types.HealthCheck{}))
}

func TestAFamilyMeansItsLatestActiveRevision(t *testing.T) {
	w := newWorldWithoutSockets(t)
	for range 3 {
		_, err := w.ECS.RegisterTaskDefinition(t.Context(), fargateDefinition())
		ecstest.Check(t, err)
	}
	_, err := w.ECS.DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: new("web:3")})
	ecstest.Check(t, err)
	arn := w.ARN("ecs", "task-definition/web")
	for reference, want := range map[string]string{"web": ":2 ACTIVE", arn: ":2 ACTIVE", "web:1": ":1 ACTIVE", arn + ":3": ":3 INACTIVE"} {
		out, err := w.ECS.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &reference})
		ecstest.Check(t, err)
		ecstest.Equal(t, reference, *out.TaskDefinition.TaskDefinitionArn+" "+string(out.TaskDefinition.Status), arn+want)
	}
	for _, reference := range []string{"we", "web:0", "web:4", "web:x"} {
		_, err := w.ECS.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &reference})
		ecstest.Refused(t, err, "ClientException", "Unable to describe")
	}
	_, err = w.ECS.DeregisterTaskDefinition(t.Context(), &ecs.DeregisterTaskDefinitionInput{TaskDefinition: new("web")})
	ecstest.Refused(t, err, "InvalidParameterException", "Revision is missing")

	var pages [][]string
	for p := ecs.NewListTaskDefinitionsPaginator(w.ECS, &ecs.ListTaskDefinitionsInput{FamilyPrefix: new("web"), Sort: "DESC", MaxResults: new(int32(1))}); p.HasMorePages(); {
		page, err := p.NextPage(t.Context())
		ecstest.Check(t, err)
		pages = append(pages, page.TaskDefinitionArns)
	}
	ecstest.Equal(t, "pages", pages, [][]string{{arn + ":2"}, {arn + ":1"}})
}

func TestTagsComeOnlyWhenAskedFor(t *testing.T) {
	w, in := newWorldWithoutSockets(t), fargateDefinition()
	in.Tags = []types.Tag{{Key: new("a"), Value: new("1")}, {Key: new("b"), Value: new("2")}}
	made, err := w.ECS.RegisterTaskDefinition(t.Context(), in)
	ecstest.Check(t, err)
	arn := made.TaskDefinition.TaskDefinitionArn
	_, err = w.ECS.TagResource(t.Context(), &ecs.TagResourceInput{ResourceArn: arn, Tags: []types.Tag{{Key: new("b"), Value: new("3")}}})
	ecstest.Check(t, err)
	_, err = w.ECS.UntagResource(t.Context(), &ecs.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"a"}})
	ecstest.Check(t, err)

	tags := func(include ...types.TaskDefinitionField) (pairs []string) {
		out, err := w.ECS.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: arn, Include: include})
		ecstest.Check(t, err)
		for _, tag := range out.Tags {
			pairs = append(pairs, *tag.Key+"="+*tag.Value)
		}
		return pairs
	}
	ecstest.Equal(t, "unasked", tags(), nil)
	ecstest.Equal(t, "asked", tags("TAGS"), []string{"b=3"})
}

func TestWrongDefinitionsAreRefused(t *testing.T) {
	type input = ecs.RegisterTaskDefinitionInput
	w := newWorldWithoutSockets(t)
	for message, mutate := range map[string]func(*input){
		"Tags can not be empty": func(in *input) { in.Tags = []types.Tag{} },
		"Family":                func(in *input) { in.Family = new("a b") },
		"only supports network": func(in *input) { in.NetworkMode = "bridge" },
		"'cpu' be defined":      func(in *input) { in.Cpu = nil },
		"Invalid 'memory'":      func(in *input) { in.Memory = new("lots") },
		"any essential":         func(in *input) { in.ContainerDefinitions[0].Essential = new(false) },
		"more than once":        func(in *input) { in.ContainerDefinitions = append(in.ContainerDefinitions, in.ContainerDefinitions...) },
		"must match":            func(in *input) { in.ContainerDefinitions[0].PortMappings[0].HostPort = new(int32(80)) },
		"execution role": func(in *input) {
			in.ContainerDefinitions[0].Image = new("111122223333.dkr.ecr.us-east-1.amazonaws.com/web")
		},
	} {
		in := fargateDefinition()
		mutate(in)
		_, err := w.ECS.RegisterTaskDefinition(t.Context(), in)
		ecstest.Refused(t, err, "ClientException", message)
	}
	in := fargateDefinition()
	in.Tags = []types.Tag{{Key: new("AWS:stack"), Value: new("x")}}
	_, err := w.ECS.RegisterTaskDefinition(t.Context(), in)
	ecstest.Refused(t, err, "InvalidParameterException", "reserved")

	list, err := w.ECS.ListTaskDefinitions(t.Context(), &ecs.ListTaskDefinitionsInput{})
	ecstest.Check(t, err)
	ecstest.Equal(t, "registered", len(list.TaskDefinitionArns), 0)
}
