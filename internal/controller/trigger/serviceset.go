package trigger

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// ServiceSetChange is CloudFormation's request to create, update or delete one of the stack's service-set custom resources.
// CloudFormation waits for an answer at ResponseURL, which is presigned and so must stay out of logs.
type ServiceSetChange struct {
	RequestType string
	ResponseURL string
	StackID     string             `json:"StackId"`
	RequestID   string             `json:"RequestId"`
	LogicalID   string             `json:"LogicalResourceId"`
	PhysicalID  string             `json:"PhysicalResourceId"`
	ServiceSet  install.ServiceSet `json:"ResourceProperties"`
}

func (ServiceSetChange) isTrigger() {}

func parseServiceSetChange(payload []byte) Trigger {
	var change ServiceSetChange
	if bad := decode("CloudFormation request", payload, &change); bad != nil {
		return *bad
	}
	if change.ResponseURL == "" || !slices.Contains([]string{"Create", "Update", "Delete"}, change.RequestType) {
		return ignore(reason.MalformedEvent, "the CloudFormation request lacks ResponseURL, or is not Create, Update or Delete")
	}
	return change
}

// Created reports whether the custom resource is being created.
func (c ServiceSetChange) Created() bool { return c.RequestType == "Create" }

// Deleted reports whether the custom resource is being deleted.
func (c ServiceSetChange) Deleted() bool { return c.RequestType == "Delete" }

// Dropped returns the services whose data must be deleted with the custom resource: all of them in a teardown, and otherwise
// the services that are no longer configured.
func (c ServiceSetChange) Dropped(configured func(service string) bool) []string {
	return slices.DeleteFunc(slices.Clone(c.ServiceSet.Services), func(service string) bool {
		return !c.Deleted() || c.ServiceSet.Teardown == "" && configured(service)
	})
}

// NextID returns the physical resource id to answer with. A new id makes CloudFormation delete the old resource.
func (c ServiceSetChange) NextID() string {
	switch {
	case c.Deleted():
		return c.PhysicalID
	case c.ServiceSet.Teardown != "":
		return "teardown"
	}
	sum := sha256.Sum256([]byte(c.ServiceSet.Config))
	return "roster-" + hex.EncodeToString(sum[:8])
}
