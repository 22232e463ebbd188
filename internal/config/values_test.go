package config_test

import (
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/config"
)

func TestStatusForms(t *testing.T) {
	for _, c := range []struct {
		written, want string
		in, out       int
	}{
		{"204", "204", 204, 200},
		{"[200, '404']", "200,404", 404, 201},
		{"200-308", "200-308", 308, 309},
		{"200 - 299", "2xx", 200, 199},
		{`"200, 204"`, "200,204", 204, 202},
		{"[3XX, 401-403]", "3xx,401-403", 399, 400},
	} {
		got := parse(t, sample(t, "status: 200", "status: "+c.written)).Services["api"].Checks[0].Status
		if got.String() != c.want || !got.Match(c.in) || got.Match(c.out) {
			t.Errorf("%s: got %s, want %s with %d and without %d", c.written, got, c.want, c.in, c.out)
		}
	}
}

func TestNoStatusMeansAny2xx(t *testing.T) {
	for code, want := range map[int]bool{199: false, 200: true, 299: true, 300: false} {
		if got := config.Statuses(nil).Match(code); got != want {
			t.Errorf("Match(%d) = %t", code, got)
		}
	}
}

func TestRepositoryForms(t *testing.T) {
	const account = "999988887777"
	for region, c := range map[string]struct{ partition, hosts string }{
		"eu-west-1":      {"aws", "dkr.ecr.%.amazonaws.com dkr-ecr.%.on.aws"},
		"us-gov-west-1":  {"aws-us-gov", "dkr.ecr.%.amazonaws.com dkr.ecr-fips.%.amazonaws.com dkr-ecr-fips.%.on.aws"},
		"cn-north-1":     {"aws-cn", "dkr.ecr.%.amazonaws.com.cn dkr-ecr.%.on.amazonwebservices.com.cn"},
		"eusc-de-east-1": {"aws-eusc", "dkr.ecr.%.amazonaws.eu"},
	} {
		arn := "arn:" + c.partition + ":ecr:" + region + ":" + account + ":repository/shop/api"
		forms := []string{arn}
		for host := range strings.FieldsSeq(strings.ReplaceAll(c.hosts, "%", region)) {
			forms = append(forms, account+"."+host+"/shop/api", "https://"+account+"."+host+"/shop/api/")
		}
		for _, form := range forms {
			got := parse(t, sample(t, "eu-west-1", region, "shop/api", form)).Services["api"].Images[0].Repository
			if got != (config.Repository{Name: "shop/api", Account: account, Region: region}) || got.String() != arn {
				t.Errorf("%s: got %#v", form, got)
			}
		}
	}
}

func TestCheckTarget(t *testing.T) {
	for _, c := range []struct {
		cfg                   *config.Config
		account, region, want string
	}{
		{sampleConfig, "012345678901", "eu-west-1", ""},
		{sampleConfig, "", "", ""},
		{&config.Config{}, "999988887777", "us-east-1", ""},
		{sampleConfig, "999988887777", "", "for account 012345678901, not 999988887777"},
		{sampleConfig, "", "us-east-1", "for region eu-west-1, not us-east-1"},
	} {
		err := c.cfg.CheckTarget(c.account, c.region)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("CheckTarget(%q, %q) = %v, want %q", c.account, c.region, err, c.want)
		}
	}
}
