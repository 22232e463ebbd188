package release

import "testing"

func TestTheVerbAgreesWithTheSubject(t *testing.T) {
	template, image := &Template{Family: "api", Number: 7}, Image{Tag: "v2", Digest: digest("v2")}
	for want, r := range map[string]Release{
		"template api:7 waits":                      {Kind: KindTemplate, Template: template},
		image.String() + " and template api:7 wait": {Kind: KindPush, Images: []Image{image}, Template: template},
		"the network settings sg-1 wait":            {Kind: KindDeploy, Network: Network{SecurityGroups: []string{"sg-1"}}},
		"the rollback to api:7 waits":               {Kind: KindRollback, Template: template},
	} {
		if got := r.Waits(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
