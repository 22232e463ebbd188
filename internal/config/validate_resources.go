package config

import "strings"

// validateECS validates the names, and replaces each ARN with the name in it.
func (l *loader) validateECS(e *ECS) {
	l.replaceARNWithName(&e.Cluster, "ecs", "cluster/", "NAME")
	clusterOK := l.validateName(&e.Cluster, clusterName)

	// A service ARN in the old, short format has no cluster.
	if l.replaceARNWithName(&e.Service, "ecs", "service/", "CLUSTER/NAME") && strings.Contains(e.Service, "/") {
		l.splitParent(&e.Service, &e.Cluster, clusterOK, "cluster", clusterName)
	}
	l.validateName(&e.Service, ecsServiceName)

	wasARN := l.replaceARNWithName(&e.Family, "ecs", "task-definition/", "FAMILY")
	if family, revision, _ := strings.Cut(e.Family, ":"); consistsOf(revision, digits) {
		if !wasARN {
			l.Reportf(&e.Family, "a family has no revision; write %s", quote(family))
			return
		}
		e.Family = family
	}
	l.validateName(&e.Family, familyName)
}

// validateCodeDeploy validates the names, and replaces each ARN with the name in it.
func (l *loader) validateCodeDeploy(cd *CodeDeploy) {
	l.replaceARNWithName(&cd.Application, "codedeploy", "application:", "NAME")
	applicationOK := l.validateName(&cd.Application, applicationName)

	if l.replaceARNWithName(&cd.DeploymentGroup, "codedeploy", "deploymentgroup:", "APPLICATION/NAME") && strings.Contains(cd.DeploymentGroup, "/") {
		l.splitParent(&cd.DeploymentGroup, &cd.Application, applicationOK, "application", applicationName)
	}
	l.validateName(&cd.DeploymentGroup, deploymentGroupName)
}

// replaceARNWithName replaces an ARN with the text after its resource prefix, and reports whether it did.
func (l *loader) replaceARNWithName(field *string, service, prefix, rest string) bool {
	if !l.Has(field) || !isARN(*field) {
		return false
	}
	a, err := parseARN(*field, service, prefix, rest)
	if err != nil {
		l.Rejectf(field, "%v", err)
		return false
	}
	l.validateLocation(field, a)
	*field = a.resource
	return true
}

// splitParent removes PARENT/ from a name that came from an ARN. The parent, a cluster or an application, must agree with its
// own key. If that key is missing, the ARN supplies it.
func (l *loader) splitParent(field, parent *string, parentOK bool, key string, rule nameRule) {
	var named string
	named, *field, _ = strings.Cut(*field, "/")
	switch {
	case !rule.allows(named):
		l.Reportf(field, "%s", rule.errorMessage(named))
	case parentOK && *parent != named:
		l.Reportf(field, "this ARN is in %[1]s %[2]s, but line %[3]d says %[1]s %[4]s; correct one of them",
			key, quote(named), l.Pos(parent).Line, quote(*parent))
	}
	if l.Missing(parent) {
		*parent = named
	}
}

// validateRole validates a role's name, its ARN, or a prefix of either. The value stays as written, because IAM needs
// the role's path.
func (l *loader) validateRole(field *string) {
	if !l.Has(field) {
		return
	}
	role := *field
	if isARN(role) {
		a, err := parseARN(role, "iam", "role/", "NAME")
		if err != nil {
			l.Reportf(field, "%v", err)
			return
		}
		l.validateLocation(field, a)
		role = a.resource
	}
	stem, isPrefix := strings.CutSuffix(role, "*")
	switch {
	case isPrefix && strings.Trim(stem, "*/") == "":
		l.Reportf(field, "a lone * would let any role be passed; name the roles, or write a prefix such as api-*")
	case strings.Contains(stem, "*"):
		l.Reportf(field, "role %s has a * before its end; write a prefix such as api-*", quote(role))
	default:
		if isPrefix {
			stem = strings.TrimSuffix(stem, "/")
		}
		for part := range strings.SplitSeq(stem, "/") {
			if !roleName.allows(part) {
				l.Reportf(field, "%s", roleName.errorMessage(role))
			}
		}
	}
}
