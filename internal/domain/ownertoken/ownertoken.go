// Package ownertoken writes and reads the text by which cutover recognizes its own deployments. No platform's start
// call takes an idempotency token, so this text is the only way to find a deployment whose reply was lost. It is
// stored in AWS and in the table, so its form can't change:
//
//	[cutover INSTALLATION/SERVICE RELEASE.CLAIM_TIME ordered unchecked]
package ownertoken

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	prefix      = "[cutover "
	manual      = " ordered"
	skipsChecks = " unchecked"
)

// Owner says which claim started a deployment. Each platform's adapter fills it in from wherever that platform can
// keep the token. It is the zero value for a deployment that cutover did not start.
type Owner struct {
	Installation string
	// Token is empty on a platform that has nowhere to keep one.
	Token string
	// ClaimedAt is the time in the token. Without a token, it is when cutover created the deployment's revision.
	ClaimedAt time.Time
	// Manual is set if a person asked for the release, and SkipsChecks if that is a rollback or an emergency.
	Manual, SkipsChecks bool
	// TokenOnRevision is set if the token is on the revision, so that anyone who deploys that revision again carries it too.
	TokenOnRevision bool
}

// Format returns the token for a claim on one of a service's releases.
func Format(owner Owner, service string, release int) string {
	token := fmt.Sprintf("%s%s/%s %d.%d", prefix, owner.Installation, service, release, owner.ClaimedAt.Unix())
	if owner.Manual {
		token += manual
	}
	if owner.SkipsChecks {
		token += skipsChecks
	}
	return token + "]"
}

// Parse reads the token at the start of a text, such as a CodeDeploy deployment's description. It ignores the
// service's name, because the service may have been renamed since.
func Parse(text string) Owner {
	token, _, _ := strings.Cut(text, "]")
	words := strings.Fields(token)
	if !strings.HasPrefix(token, prefix) || len(words) < 3 {
		return Owner{}
	}
	installation, _, _ := strings.Cut(words[1], "/")
	_, digits, _ := strings.Cut(words[2], ".")
	seconds, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return Owner{}
	}
	return Owner{
		Installation: installation, Token: token + "]", ClaimedAt: time.Unix(seconds, 0),
		Manual: strings.Contains(token, manual), SkipsChecks: strings.HasSuffix(token, skipsChecks),
	}
}

// FromRevision returns the owner of a deployment whose token is a tag on its task definition, because ECS's own
// deployments have no description. Anyone can deploy or copy that revision later, so the token counts only if the
// deployment was created while the claim was valid.
func FromRevision(token string, created time.Time, claimTTL time.Duration) Owner {
	const clockMargin = 10 * time.Second
	owner := Parse(token)
	if age := created.Sub(owner.ClaimedAt); age < -clockMargin || age > claimTTL+clockMargin {
		return Owner{}
	}
	owner.TokenOnRevision = true
	return owner
}
