package config

import "strings"

func (l *loader) validateIAMPrefixes(p *IAMPrefixes) {
	if p == nil || !l.Has(p) {
		return
	}
	l.validatePrefixes(&p.ECSServices, nameRule{"prefix of CLUSTER/SERVICE", "-_/", 511}, "shop/api-*")
	l.validatePrefixes(&p.Families, familyName, "shop-*")
	l.validatePrefixes(&p.Repositories, nameRule{"prefix of a repository's name", "-_./", 256}, "shop/*")
	l.validatePrefixes(&p.DeploymentGroups, nameRule{"prefix of APPLICATION/GROUP", deploymentGroupName.punctuation + "/", 201}, "shop/api-*")
	l.validatePrefixes(&p.ASGs, asgName, "shop-*")
	l.validatePrefixes(&p.Secrets, secretName, "shop/*")
	l.validatePrefixes(&p.Parameters, parameterName, "/shop/*")
	l.validatePrefixes(&p.Functions, functionName, "smoke-*")
}

func (l *loader) validatePrefixes(list *[]string, rule nameRule, example string) {
	for i, prefix := range *list {
		field := &(*list)[i]
		stem, starred := strings.CutSuffix(prefix, "*")
		switch {
		case !l.Has(field):
		case starred && strings.Trim(stem, "*/") == "":
			l.Reportf(field, "a lone * would cover everything in the account; write a prefix such as %s", example)
		case !starred || strings.Contains(stem, "*") || isARN(prefix):
			l.Reportf(field, "%s is not a prefix; write the start of a name and one *, such as %s", quote(prefix), example)
		case !rule.allows(stem):
			l.Reportf(field, "%s", rule.errorMessage(stem))
		}
	}
	// MarshalValidated omits an empty list, and its output must load to an equal Config.
	if len(*list) == 0 {
		*list = nil
	}
}
