package imageref

import "testing"

func TestParse(t *testing.T) {
	for image, c := range map[string]struct {
		want          Ref
		followsLatest bool
	}{
		"nginx":                             {Ref{"", "nginx", "", ""}, true},
		"library/nginx:1":                   {Ref{"", "library/nginx", "1", ""}, false},
		"host:5000/shop/api:latest":         {Ref{"host:5000", "shop/api", "latest", ""}, true},
		"example.test/api@sha256:aa":        {Ref{"example.test", "api", "", "sha256:aa"}, false},
		"example.test/api:latest@sha256:aa": {Ref{"example.test", "api", "latest", "sha256:aa"}, false},
	} {
		if got := Parse(image); got != c.want || got.Follows("latest") != c.followsLatest {
			t.Errorf("%s: got %+v, follows latest: %t; want %+v", image, got, got.Follows("latest"), c)
		}
	}
}

func TestARepositoryKnowsItsImagesOnAnyOfItsHosts(t *testing.T) {
	repository := Repository{Account: "111122223333", Region: "us-east-1", Name: "shop/api"}
	for image, want := range map[string]bool{
		"111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:v1":   true,
		"111122223333.dkr.ecr-fips.us-east-1.amazonaws.com/shop/api": true,
		"111122223333.dkr-ecr.us-east-1.on.aws/shop/api@sha256:aa":   true,
		"111122223333.dkr-ecr-fips.us-east-1.on.aws/shop/api":        true,
		"111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api-v2":   false,
		"111122223333.dkr.ecr.us-east-2.amazonaws.com/shop/api":      false,
		"999988887777.dkr.ecr.us-east-1.amazonaws.com/shop/api":      false,

		"shop/api": false,
	} {
		if got := repository.Holds(Parse(image)); got != want {
			t.Errorf("Holds(%s) = %t", image, got)
		}
	}
}

func TestTheUsualHostOfEachPartition(t *testing.T) {
	for region, domain := range map[string]string{"us-gov-west-1": "amazonaws.com", "cn-north-1": "amazonaws.com.cn", "eusc-de-east-1": "amazonaws.eu"} {
		repository := Repository{Account: "111122223333", Region: region, Name: "api"}
		got := repository.Ref().Pinned("sha256:aa")
		if want := "111122223333.dkr.ecr." + region + "." + domain + "/api@sha256:aa"; got != want || !repository.Holds(Parse(got)) {
			t.Errorf("got %s, want %s, held by its repository", got, want)
		}
	}
}

func TestShort(t *testing.T) {
	for digest, want := range map[string]string{"sha256:0123456789abcdef": "0123456789ab", "sha256:aa": "aa", "": ""} {
		if got := Short(digest); got != want {
			t.Errorf("Short(%q) = %q, want %q", digest, got, want)
		}
	}
}
