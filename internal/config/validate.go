package config

import "strings"

// installation validates the top-level keys.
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
	if l.Has(&f.Network) {
		l.networkIDs(f.Network, &f.Network.Subnets, "subnets", "subnet-")
		l.networkIDs(f.Network, &f.Network.SecurityGroups, "security_groups", "sg-")
	}
	l.account, l.network = f.Account, !l.Missing(&f.Network)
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

func (l *loader) networkIDs(network *Network, ids *[]string, key, prefix string) {
	if l.Missing(ids) || l.Has(ids) && len(*ids) == 0 {
		// The key is part of the format so that both lists can be reported at one position.
		l.Reportf(network, "network needs at least one id under %q; add \""+key+": [%s...]\"", key, prefix)
	}
	seen := map[string]bool{}
	for i, id := range *ids {
		field := &(*ids)[i]
		hex, found := strings.CutPrefix(id, prefix)
		switch {
		case !l.Has(field):
		case !found || len(hex) != 8 && len(hex) != 17 || !madeOf(hex, digits+"abcdef"):
			l.Reportf(field, "%s is not an id for %s; write %s and 8 or 17 hexadecimal digits", quote(id), key, prefix)
		case seen[id]:
			l.Reportf(field, "%s is listed twice; remove one", id)
		}
		seen[id] = true
	}
}

// name reports whether the file gives the field, and gives it as the rule allows.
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
