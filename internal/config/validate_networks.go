package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// networkName is short enough that <name>-probe-<network>-daily fits in 64 characters.
var networkName = nameRule{"network name", "-_", 24}

// MaxNetworks keeps the stack within CloudFormation's quota of resources.
const MaxNetworks = 20

func (l *loader) validateNetworks(f *file) {
	if l.Has(&f.Network) {
		l.validateNetwork(f.Network)
	}
	l.hasDefaultNetwork = !l.Missing(&f.Network)
	for i, p := range l.Entries(&f.Networks) {
		if i == MaxNetworks {
			l.ReportAt(p.Pos, "there are more than %d networks; split the services between installations", MaxNetworks)
		}
		if !networkName.allows(p.Key) {
			l.ReportAt(p.Pos, "%s", networkName.errorMessage(p.Key))
		}
		if network := f.Networks[p.Key]; p.Value.Kind == yamlfile.Mapping && network != nil {
			l.validateNetwork(network)
		}
	}
	l.networkNames = slices.Sorted(maps.Keys(f.Networks))
}

func (l *loader) validateNetwork(n *Network) {
	l.validateNetworkIDs(n, &n.Subnets, "subnets", "subnet-")
	l.validateNetworkIDs(n, &n.SecurityGroups, "security_groups", "sg-")
}

func (l *loader) validateServiceNetwork(name *string) {
	if l.Has(name) && len(l.networkNames) == 0 {
		l.Reportf(name, `there is no network %s; describe it under "networks", at the top of cutover.yaml, or apply terraform/network`, quote(*name))
		return
	}
	validateOneOf(l, name, "network", l.networkNames...)
}

func (l *loader) validateNetworkIDs(network *Network, ids *[]string, key, prefix string) {
	if l.Missing(ids) || l.Has(ids) && len(*ids) == 0 {
		// The key is part of the format string, because ReportAt keeps only one problem for each position and format.
		l.Reportf(network, "network needs at least one id under %q; add \""+key+": [%s...]\"", key, prefix)
	}
	seen := map[string]bool{}
	for i, id := range *ids {
		field := &(*ids)[i]
		hex, found := strings.CutPrefix(id, prefix)
		switch {
		case !l.Has(field):
		case !found || len(hex) != 8 && len(hex) != 17 || !consistsOf(hex, digits+"abcdef"):
			l.Reportf(field, "%s is not an id for %s; write %s and 8 or 17 hexadecimal digits", quote(id), key, prefix)
		case seen[id]:
			l.Reportf(field, "%s is listed twice; remove one", id)
		}
		seen[id] = true
	}
}
