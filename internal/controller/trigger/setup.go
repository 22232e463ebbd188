package trigger

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// SetupRequest is CloudFormation's request to create, update or delete one of the stack's setup resource custom resources.
// CloudFormation waits for an answer at ResponseURL, which is presigned and so must stay out of logs.
type SetupRequest struct {
	RequestType string
	ResponseURL string
	StackID     string                  `json:"StackId"`
	RequestID   string                  `json:"RequestId"`
	LogicalID   string                  `json:"LogicalResourceId"`
	PhysicalID  string                  `json:"PhysicalResourceId"`
	Properties  install.SetupProperties `json:"ResourceProperties"`
}

func (SetupRequest) isTrigger() {}

func parseSetupRequest(payload []byte) Trigger {
	var change SetupRequest
	if bad := decode("CloudFormation request", payload, &change); bad != nil {
		return *bad
	}
	if change.ResponseURL == "" || !slices.Contains([]string{"Create", "Update", "Delete"}, change.RequestType) {
		return ignore(reason.MalformedEvent, "the CloudFormation request lacks ResponseURL, or is not Create, Update or Delete")
	}
	return change
}

// Created reports whether the custom resource is being created.
func (c SetupRequest) Created() bool { return c.RequestType == "Create" }

// Deleted reports whether the custom resource is being deleted.
func (c SetupRequest) Deleted() bool { return c.RequestType == "Delete" }

// Dropped returns the services whose data must be deleted with the custom resource: all of them in a teardown, and otherwise
// the services that are no longer configured.
func (c SetupRequest) Dropped(configured func(service string) bool) []string {
	return slices.DeleteFunc(slices.Clone(c.Properties.Services), func(service string) bool {
		return !c.Deleted() || c.Properties.Teardown == "" && configured(service)
	})
}

// NextID returns the physical resource id to answer with. A new id makes CloudFormation delete the old resource.
func (c SetupRequest) NextID() string {
	switch {
	case c.Deleted():
		return c.PhysicalID
	case c.Properties.Teardown != "":
		return "teardown"
	}
	sum := sha256.Sum256([]byte(c.Properties.Config))
	return "roster-" + hex.EncodeToString(sum[:8])
}
