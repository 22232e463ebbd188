package config

import (
	"fmt"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// CheckTarget returns an error if the config is bound to another account or region. An empty argument means unknown, and
// passes.
func (c *Config) CheckTarget(account, region string) error {
	if c.Account != "" && account != "" && account != c.Account {
		return fmt.Errorf("the config is for account %s, not %s; use that account's credentials, or another config", c.Account, account)
	}
	if c.Region != "" && region != "" && region != c.Region {
		return fmt.Errorf("the config is for region %s, not %s; use that region, or another config", c.Region, region)
	}
	return nil
}

// location is where the installation is. Each part comes from its first mention in the file: the top-level key, or else an ARN
// or a URI.
type location struct{ account, region, partition mention }

type mention struct {
	value string
	// line is zero if the value is that of the installation which a service registers with.
	line int
}

// validateLocation reports a field whose account, region or partition differs from that of an earlier field. It ignores the
// empty parts of a.
func (l *loader) validateLocation(field any, a arn) { l.validateLocationAt(l.Pos(field), a) }

func (l *loader) validateLocationAt(pos yamlfile.Pos, a arn) {
	for _, part := range [...]struct {
		what, value string
		first       *mention
	}{
		{"account", a.account, &l.location.account},
		{"region", a.region, &l.location.region},
		{"partition", a.partition, &l.location.partition},
	} {
		switch {
		case part.value == "" || part.value == part.first.value:
		case part.first.value == "":
			*part.first = mention{part.value, pos.Line}
		case part.first.line == 0:
			l.ReportAt(pos, "this is in %s %s, but the installation is in %s", part.what, part.value, part.first.value)
			return
		default:
			l.ReportAt(pos, "this is in %[1]s %[2]s, but line %[3]d puts the installation in %[4]s; correct one, or write a config for each %[1]s",
				part.what, part.value, part.first.line, part.first.value)
			return
		}
	}
}
