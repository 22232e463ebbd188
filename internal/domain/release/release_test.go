package release

import "testing"

func TestTheVerbAgreesWithTheSubject(t *testing.T) {
	template, image := &RevisionRef{Family: "api", Number: 7}, Image{Tag: "v2", Digest: digest("v2")}
	for want, r := range map[string]Release{
		"template api:7 waits":                      {Kind: KindTemplate, Base: template},
		image.String() + " and template api:7 wait": {Kind: KindPush, Images: []Image{image}, Base: template},
		"the network settings sg-1 wait":            {Kind: KindDeploy, Network: Network{SecurityGroups: []string{"sg-1"}}},
		"the rollback to api:7 waits":               {Kind: KindRollback, Base: template},
	} {
		if got := r.WaitsPhrase(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
