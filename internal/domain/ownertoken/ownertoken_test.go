package ownertoken

import (
	"testing"
	"time"
)

var claimedAt = time.Unix(1798761600, 0)

func TestTheReleasedTokensAreWrittenAndReadAsTheyWere(t *testing.T) {
	for token, want := range map[string]Owner{
		"[cutover prod/api 7.1798761600]":                   {},
		"[cutover prod/api 7.1798761600 ordered]":           {Manual: true},
		"[cutover prod/api 7.1798761600 ordered unchecked]": {Manual: true, SkipsChecks: true},
	} {
		want.Installation, want.Token, want.ClaimedAt = "prod", token, claimedAt
		if got := Format(want, "api", 7); got != token {
			t.Errorf("Format gave %s, want %s", got, token)
		}
		if got := Parse(token + " shop/api:v2 ordered [x]"); got != want {
			t.Errorf("Parse(%s) = %+v, want %+v", token, got, want)
		}
	}
}

func TestOtherTextHasNoOwner(t *testing.T) {
	for _, text := range []string{"", "by hand", "[cutover ", "[cutover prod/api soon]", "redo [cutover prod/api 7.1798761600]"} {
		if got := Parse(text); got != (Owner{}) {
			t.Errorf("Parse(%q) = %+v", text, got)
		}
	}
}

func TestARevisionsTokenCountsOnlyWhileItsClaimWasValid(t *testing.T) {
	const token = "[cutover prod/api 7.1798761600]"
	for after, owned := range map[time.Duration]bool{-time.Minute: false, 0: true, 2 * time.Minute: true, 3 * time.Minute: false} {
		if got := FromRevision(token, claimedAt.Add(after), 2*time.Minute); got.TokenOnRevision != owned || (got.Token == token) != owned {
			t.Errorf("a deployment %s after the claim has the owner %+v", after, got)
		}
	}
	if got := FromRevision("", claimedAt, time.Minute); got != (Owner{}) {
		t.Errorf("a revision with no token has the owner %+v", got)
	}
}
