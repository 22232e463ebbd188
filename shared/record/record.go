// Package record is the format of the DynamoDB item that says what is live for a service. Terraform reads the item, and only
// cutover writes it.
package record

import (
	"encoding/json"
	"time"
)

// These constants locate the record in the table. The partition key holds the service's name, and the sort key holds Entry.
const (
	PartitionKey = "service"
	SortKey      = "entry"
	Entry        = "active"
)

// Format is the version of the attributes below.
const Format = 1

// Status is the state of a service's deployments and routes. Readers must tolerate values that they don't know.
type Status string

// These are the statuses that a record can have.
const (
	// Absent means that the service has not been created yet, or has been destroyed.
	Absent Status = "absent"
	// Steady means that no deployment is running, and the routes lead to the service's tasks.
	Steady Status = "steady"
	// Deploying means that a deployment is running and has not moved all the traffic.
	Deploying Status = "deploying"
	// Baking means that a deployment has moved all the traffic and still keeps the old tasks.
	Baking Status = "baking"
	// Mismatch means that no deployment is running, but the routes disagree with the service or with each other.
	Mismatch Status = "mismatch"
	// Incomplete means that the service exists but its deployment group doesn't, so its listeners are unknown. The forward
	// actions then name the service's own target group. An Auto Scaling group is incomplete while it has no launch template, or
	// its launch template version is deleted.
	Incomplete Status = "incomplete"
)

// Record says what is live now. A field that does not apply is empty, never missing. The AWS SDK's attributevalue.UnmarshalMap
// reads the item into a Record.
type Record struct {
	Service string `json:"service" dynamodbav:"service"`
	Format  int    `json:"format" dynamodbav:"format"`
	Status  Status `json:"status" dynamodbav:"status"`

	// The active target group has the greater production weight. In a tie, it is the service's own target group.
	ActiveTargetGroupARN  string `json:"active_target_group_arn" dynamodbav:"active_target_group_arn"`
	ActiveTargetGroupName string `json:"active_target_group_name" dynamodbav:"active_target_group_name"`
	IdleTargetGroupARN    string `json:"idle_target_group_arn" dynamodbav:"idle_target_group_arn"`

	// ProductionForward and TestForward each hold a Forward, for json.Unmarshal.
	ProductionForward string `json:"production_forward" dynamodbav:"production_forward"`
	TestForward       string `json:"test_forward" dynamodbav:"test_forward"`

	// ServiceTargetGroupARN and TaskDefinitionARN are what DescribeServices reports. They may change later than the traffic
	// moves.
	ServiceTargetGroupARN string `json:"service_target_group_arn" dynamodbav:"service_target_group_arn"`
	TaskDefinitionARN     string `json:"task_definition_arn" dynamodbav:"task_definition_arn"`
	// TasksTargetGroupARN is the target group that should get the traffic while no deployment is running. Under ECS's own
	// blue/green deployments, the service's settings may name the other group.
	TasksTargetGroupARN string `json:"tasks_target_group_arn" dynamodbav:"tasks_target_group_arn"`

	// LaunchTemplateVersion is the number of the version that an Auto Scaling group launches, and ImageID is that version's
	// AMI. TemplateImageID is the AMI of the launch template's latest version, which Terraform compares its code with. That AMI
	// may still be deploying, or may have failed.
	LaunchTemplateVersion string `json:"launch_template_version" dynamodbav:"launch_template_version"`
	ImageID               string `json:"image_id" dynamodbav:"image_id"`
	TemplateImageID       string `json:"template_image_id" dynamodbav:"template_image_id"`

	// Images maps container name to image, for the tasks behind the active target group.
	Images map[string]string `json:"images" dynamodbav:"images"`

	// DeploymentID is the running deployment, or else the deployment that started the live tasks.
	DeploymentID string    `json:"deployment_id" dynamodbav:"deployment_id"`
	UpdatedAt    time.Time `json:"updated_at" dynamodbav:"updated_at"`
	// Version rises only when something that Terraform reads changes.
	Version int64 `json:"version" dynamodbav:"version"`
}

// Forward is a listener's or rule's forward action, as the load balancer reports it.
type Forward struct {
	// TargetGroups is sorted by name.
	TargetGroups []TargetGroup `json:"target_groups"`
	Stickiness   *Stickiness   `json:"stickiness"`
}

// TargetGroup is one destination of a Forward.
type TargetGroup struct {
	ARN    string `json:"arn"`
	Name   string `json:"name"`
	Weight int    `json:"weight"`
}

// Stickiness keeps a client on one target group for Duration seconds.
type Stickiness struct {
	Enabled  bool `json:"enabled"`
	Duration int  `json:"duration"`
}

// String returns the forward action as the JSON that the record holds.
func (f Forward) String() string {
	text, _ := json.Marshal(f) // strings, numbers and booleans always marshal
	return string(text)
}
