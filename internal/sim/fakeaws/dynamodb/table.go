package dynamodb

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/truora/minidyn/server"
)

// settings holds the settings of a table that minidyn doesn't keep. They are reported, but have no effect.
type settings struct {
	encrypted, deletionProtection, pointInTimeRecovery bool
	// ttlAttribute is empty while time to live is disabled.
	ttlAttribute string
	tags         map[string]types.Tag
}

func (s *settings) addTags(tags []types.Tag) {
	for _, tag := range tags {
		s.tags[aws.ToString(tag.Key)] = tag
	}
}

type createTableOutput struct{ TableDescription *types.TableDescription }

// createTable makes the table ACTIVE at once. On AWS it is CREATING for some seconds.
func (db *embedded) createTable(ctx context.Context, in *server.CreateTableInput) (createTableOutput, error) {
	if _, err := db.engine.CreateTable(ctx, in); err != nil {
		return createTableOutput{}, err
	}
	s := &settings{
		encrypted:          in.SSESpecification != nil && aws.ToBool(in.SSESpecification.Enabled),
		deletionProtection: aws.ToBool(in.DeletionProtectionEnabled), tags: map[string]types.Tag{},
	}
	s.addTags(in.Tags)
	db.settings[aws.ToString(in.TableName)] = s
	out, err := db.describeTable(ctx, &server.DescribeTableInput{TableName: in.TableName})
	return createTableOutput{out.Table}, err
}

func (db *embedded) deleteTable(ctx context.Context, in *server.DeleteTableInput) (*server.DeleteTableOutput, error) {
	delete(db.settings, aws.ToString(in.TableName))
	return db.engine.DeleteTable(ctx, in)
}

// settingsInput has the parameters of every operation on a table's settings.
type settingsInput struct {
	TableName, ResourceARN  string
	Tags                    []types.Tag
	TimeToLiveSpecification struct {
		AttributeName string
		Enabled       bool
	}
	PointInTimeRecoverySpecification struct{ PointInTimeRecoveryEnabled bool }
}

// object is a JSON object in a reply.
type object map[string]any

func (db *embedded) onSettings(serve func(*settings, *settingsInput) (object, error)) operation {
	return typed(func(_ context.Context, in *settingsInput) (object, error) {
		s := db.settings[path.Base(in.TableName+in.ResourceARN)]
		if s == nil {
			return nil, &errorBody{Type: "ResourceNotFoundException", Message: "Requested resource not found"}
		}
		return serve(s, in)
	})
}

var statusNames = map[bool]string{true: "ENABLED", false: "DISABLED"}

func describeTimeToLive(s *settings, _ *settingsInput) (object, error) {
	description := object{"TimeToLiveStatus": statusNames[s.ttlAttribute != ""]}
	if s.ttlAttribute != "" {
		description["AttributeName"] = s.ttlAttribute
	}
	return object{"TimeToLiveDescription": description}, nil
}

func updateTimeToLive(s *settings, in *settingsInput) (object, error) {
	switch wanted := in.TimeToLiveSpecification; {
	case wanted.Enabled && s.ttlAttribute != "":
		return nil, &errorBody{Type: "ValidationException", Message: "TimeToLive is already enabled"}
	case wanted.Enabled:
		s.ttlAttribute = wanted.AttributeName
	case s.ttlAttribute == "":
		return nil, &errorBody{Type: "ValidationException", Message: "TimeToLive is already disabled"}
	default:
		s.ttlAttribute = ""
	}
	return object{"TimeToLiveSpecification": in.TimeToLiveSpecification}, nil
}

func describeContinuousBackups(s *settings, _ *settingsInput) (object, error) {
	return object{"ContinuousBackupsDescription": object{
		"ContinuousBackupsStatus":        "ENABLED",
		"PointInTimeRecoveryDescription": object{"PointInTimeRecoveryStatus": statusNames[s.pointInTimeRecovery]},
	}}, nil
}

func updateContinuousBackups(s *settings, in *settingsInput) (object, error) {
	s.pointInTimeRecovery = in.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled
	return describeContinuousBackups(s, in)
}

func tagResource(s *settings, in *settingsInput) (object, error) {
	s.addTags(in.Tags)
	return object{}, nil
}

func listTagsOfResource(s *settings, _ *settingsInput) (object, error) {
	var tags []types.Tag
	for _, key := range slices.Sorted(maps.Keys(s.tags)) {
		tags = append(tags, s.tags[key])
	}
	return object{"Tags": tags}, nil
}
