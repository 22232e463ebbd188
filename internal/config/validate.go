package config

import "strings"

// installation validates the top-level name, account, region and networks.
func (l *loader) installation(f *file) {
	if l.name(&f.Name, installationName) && (len(f.Name) < 3 || !madeOf(f.Name[:1], letters)) {
		l.Reportf(&f.Name, "%s cannot name a stack and a table; start with a letter, and use at least 3 characters", quote(f.Name))
	}
	if l.Has(&f.Account) {
		// The console shows an account as 1111-2222-3333.
		if account := strings.ReplaceAll(f.Account, "-", ""); isAccount(account) {
			f.Account = account
			l.atHome(&f.Account, arn{account: account})
		} else {
			l.Reportf(&f.Account, "%s is not an AWS account id; write all 12 digits, with any leading zeros", quote(f.Account))
		}
	}
	l.region(&f.Region)
	l.networks(f)
	l.account = f.Account
}

func (l *loader) region(region *string) {
	meant := strings.TrimRight(strings.ReplaceAll(strings.ToLower(*region), "_", "-"), lowercase)
	switch {
	case !l.Has(region):
	case isRegion(*region):
		l.atHome(region, arn{partition: partitionOf(*region), region: *region})
	case isRegion(meant):
		l.Reportf(region, "%s is not an AWS region; did you mean %q?", quote(*region), meant)
	default:
		l.Reportf(region, "%s is not an AWS region; write its code, such as eu-west-1", quote(*region))
	}
}

// name reports a name that breaks the rule. It returns true if the field is present and valid.
func (l *loader) name(field *string, rule nameRule) bool {
	if !l.Has(field) {
		return false
	}
	if !rule.allows(*field) {
		l.Reportf(field, "%s", rule.refusal(*field))
		return false
	}
	return true
}
