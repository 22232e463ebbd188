package trigger

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cutover/cutover/internal/domain/reason"
)

// Command is a person's, sent by invoking the deploy function. No EventBridge event can pass for
// one, since a sender controls only its detail. The CLI and the stack are upgraded at different
// times, so this form and Reply may only be added to.
type Command struct {
	// Op is look, hold, resume, approve, reject, deploy or rollback.
	Op      string `json:"command"`
	Service string `json:"service"`
	// ID makes a repeat harmless.
	ID   string `json:"id,omitempty"`
	By   string `json:"by,omitempty"`
	Note string `json:"note,omitempty"`
	// Subject is what the person saw waiting, for approve and reject, or the revision that they saw a
	// rollback lead to.
	Subject string `json:"subject,omitempty"`

	// Image is a tag, a digest or tag@digest, in Repository where the service has several.
	Image      string `json:"image,omitempty"`
	Repository string `json:"repository,omitempty"`
	// Container says which rule the image is for, where its tags don't.
	Container string `json:"container,omitempty"`
	// TaskDefinition is the number of a revision to deploy or to roll back to, and To that of a release.
	TaskDefinition int      `json:"task_definition,omitempty"`
	To             int      `json:"to,omitempty"`
	Subnets        []string `json:"subnets,omitempty"`
	SecurityGroups []string `json:"security_groups,omitempty"`
	Now            bool     `json:"now,omitempty"`
	Emergency      bool     `json:"emergency,omitempty"`
	// All has a resume lift every hold.
	All bool `json:"all,omitempty"`
}

func (Command) isTrigger() {}

// Reply is the deploy function's, to a Command.
type Reply struct {
	Accepted bool `json:"accepted"`
	// Release is the number that a deploy or a rollback was given.
	Release int           `json:"release,omitempty"`
	Reason  reason.Reason `json:"reason"`
	// Status is where the service stands now.
	Status reason.Reason `json:"status,omitzero"`
}

const textLimit = 500

func parseCommand(payload []byte) Trigger {
	var c Command
	if bad := decode("command", payload, &c); bad != nil {
		return *bad
	}
	if problem := c.Validate(); problem != "" {
		return ignore(reason.MalformedEvent, "%s", problem)
	}
	return c
}

// Validate says why the command can't be taken, or is empty.
func (c Command) Validate() string {
	unfit := func(text string) bool { return len(text) > textLimit || strings.ContainsFunc(text, unicode.IsControl) }
	switch {
	case !slices.Contains([]string{"look", "hold", "resume", "approve", "reject", "deploy", "rollback"}, c.Op):
		return fmt.Sprintf("there is no command %.40q: if the CLI is newer than the stack, deploy the stack", c.Op)
	case c.Op != "look" && (c.ID == "" || c.By == ""):
		return "the command lacks id or by"
	case slices.ContainsFunc(slices.Concat([]string{c.Service, c.ID, c.By, c.Note, c.Image, c.Repository, c.Container}, c.Subnets, c.SecurityGroups), unfit):
		return fmt.Sprintf("a name or a reason must be one line of at most %d bytes", textLimit)
	case len(c.Subnets) > 16 || len(c.SecurityGroups) > 5:
		return "ECS takes at most 16 subnets and 5 security groups"
	case c.Emergency && c.Note == "":
		return "an emergency needs a note that says why"
	}
	return ""
}
