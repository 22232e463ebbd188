package config

import "strings"

// validateInstallation validates the top-level name, account, region and networks.
func (l *loader) validateInstallation(f *file) {
	if l.validateName(&f.Name, installationName) && (len(f.Name) < 3 || !consistsOf(f.Name[:1], letters)) {
		l.Reportf(&f.Name, "%s cannot name a stack and a table; start with a letter, and use at least 3 characters", quote(f.Name))
	}
	if l.Has(&f.Account) {
		// The console shows an account as 1111-2222-3333.
		if account := strings.ReplaceAll(f.Account, "-", ""); isAccount(account) {
			f.Account = account
			l.validateLocation(&f.Account, arn{account: account})
		} else {
			l.Reportf(&f.Account, "%s is not an AWS account id; write all 12 digits, with any leading zeros", quote(f.Account))
		}
	}
	l.validateRegion(&f.Region)
	l.validateNetworks(f)
	l.account = f.Account
}

func (l *loader) validateRegion(region *string) {
	suggestion := strings.TrimRight(strings.ReplaceAll(strings.ToLower(*region), "_", "-"), lowercase)
	switch {
	case !l.Has(region):
	case isRegion(*region):
		l.validateLocation(region, arn{partition: partitionOf(*region), region: *region})
	case isRegion(suggestion):
		l.Reportf(region, "%s is not an AWS region; did you mean %q?", quote(*region), suggestion)
	default:
		l.Reportf(region, "%s is not an AWS region; write its code, such as eu-west-1", quote(*region))
	}
}

// validateName reports a name that breaks the rule. It returns true if the field is present and valid.
func (l *loader) validateName(field *string, rule nameRule) bool {
	if !l.Has(field) {
		return false
	}
	if !rule.allows(*field) {
		l.Reportf(field, "%s", rule.errorMessage(*field))
		return false
	}
	return true
}
