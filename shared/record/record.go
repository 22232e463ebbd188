// Package record is the format of the item that says what is live for a service. Terraform reads
// it; only cutover writes it.
package record

import (
	"encoding/json"
	"time"
)

// The record's place in the table: the partition key holds the service's name, the sort key Entry.
const (
	PartitionKey = "service"
	SortKey      = "entry"
	Entry        = "active"
)

// Format is the version of the attributes below.
const Format = 1

// Status says where a service stands. Readers must tolerate values that they don't know.
type Status string

// The statuses.
const (
	// Absent: the service is not created yet, or destroyed.
	Absent Status = "absent"
	// Steady: no deployment runs, and the routes lead to the service's tasks.
	Steady Status = "steady"
	// Deploying: a deployment runs and has not moved all the traffic.
	Deploying Status = "deploying"
	// Baking: a deployment has moved all the traffic and still keeps the old tasks.
	Baking Status = "baking"
	// Mismatch: no deployment runs, yet the routes disagree with the service or each other.
	Mismatch Status = "mismatch"
	// Incomplete: the service exists but its deployment group doesn't, so its listeners are unknown.
	// The forwards name the service's own target group. An Auto Scaling group is so while it has no launch template,
	// or its version is deleted.
	Incomplete Status = "incomplete"
)

// Record is what is live now. What doesn't apply is empty, never missing. The AWS SDK's
// attributevalue.UnmarshalMap reads the item into it.
type Record struct {
	Service string `json:"service" dynamodbav:"service"`
	Format  int    `json:"format" dynamodbav:"format"`
	Status  Status `json:"status" dynamodbav:"status"`

	// The active group has the greater production weight; a tie goes to the service's group.
	ActiveTargetGroupARN  string `json:"active_target_group_arn" dynamodbav:"active_target_group_arn"`
	ActiveTargetGroupName string `json:"active_target_group_name" dynamodbav:"active_target_group_name"`
	IdleTargetGroupARN    string `json:"idle_target_group_arn" dynamodbav:"idle_target_group_arn"`

	// ProductionForward and TestForward each hold a Forward, for json.Unmarshal.
	ProductionForward string `json:"production_forward" dynamodbav:"production_forward"`
	TestForward       string `json:"test_forward" dynamodbav:"test_forward"`

	// ServiceTargetGroupARN and TaskDefinitionARN are what DescribeServices reports. They may trail
	// the traffic.
	ServiceTargetGroupARN string `json:"service_target_group_arn" dynamodbav:"service_target_group_arn"`
	TaskDefinitionARN     string `json:"task_definition_arn" dynamodbav:"task_definition_arn"`
	// TasksTargetGroupARN is where the traffic belongs while no deployment runs. Under ECS's own blue/green,
	// the service's settings need not say.
	TasksTargetGroupARN string `json:"tasks_target_group_arn" dynamodbav:"tasks_target_group_arn"`

	// LaunchTemplateVersion is the number of the version that an Auto Scaling group launches, and ImageID
	// its AMI. TemplateImageID is that of the template's latest version, which Terraform compares its
	// code with. It may be one that is being tried, or has failed.
	LaunchTemplateVersion string `json:"launch_template_version" dynamodbav:"launch_template_version"`
	ImageID               string `json:"image_id" dynamodbav:"image_id"`
	TemplateImageID       string `json:"template_image_id" dynamodbav:"template_image_id"`

	// Images maps container name to image, for the tasks behind the active group.
	Images map[string]string `json:"images" dynamodbav:"images"`

	// DeploymentID is the running deployment, or else the one that started the live tasks.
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

// String is the forward as the record holds it.
func (f Forward) String() string {
	text, _ := json.Marshal(f) // strings, numbers and booleans always marshal
	return string(text)
}
