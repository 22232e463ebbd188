package trigger

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// ServiceSetChange is CloudFormation creating, updating or deleting one of the stack's rosters. It waits
// for an answer at ResponseURL, which is signed and so must stay out of logs.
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

func parseRosterChange(payload []byte) Trigger {
	var change ServiceSetChange
	if bad := decode("CloudFormation request", payload, &change); bad != nil {
		return *bad
	}
	if change.ResponseURL == "" || !slices.Contains([]string{"Create", "Update", "Delete"}, change.RequestType) {
		return ignore(reason.MalformedEvent, "the CloudFormation request lacks ResponseURL, or is not Create, Update or Delete")
	}
	return change
}

// Created reports whether the roster is being created.
func (c ServiceSetChange) Created() bool { return c.RequestType == "Create" }

// Deleted reports whether the roster is being deleted.
func (c ServiceSetChange) Deleted() bool { return c.RequestType == "Delete" }

// Dropped returns the services that a deleted roster takes with it, given which are still configured.
func (c ServiceSetChange) Dropped(configured func(service string) bool) []string {
	return slices.DeleteFunc(slices.Clone(c.ServiceSet.Services), func(service string) bool {
		return !c.Deleted() || c.ServiceSet.Teardown == "" && configured(service)
	})
}

// NextID is the physical id to answer with. A new one makes CloudFormation delete the old roster.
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
