package config

import (
	"fmt"
	"slices"
	"strings"
)

// String returns the repository's name, or its ARN if it has an account and a region.
func (r Repository) String() string {
	if r.Account == "" && r.Region == "" {
		return r.Name
	}
	return "arn:" + partitionOf(r.Region) + ":ecr:" + r.Region + ":" + r.Account + ":repository/" + r.Name
}

// MarshalText writes what String returns.
func (r Repository) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a repository's name, ARN or URI.
func (r *Repository) UnmarshalText(data []byte) error {
	text := string(data)
	repo, err := splitRepository(text)
	if err != nil {
		return err
	}
	if i := strings.IndexAny(repo.Name, ":@"); i >= 0 {
		bare := strings.TrimSuffix(strings.TrimSuffix(text, "/"), repo.Name[i:])
		if strings.Contains(repo.Name, "@") {
			return fmt.Errorf(`a repository has no digest; write %s, and the tag to watch under "tag"`, quote("repository: "+bare))
		}
		return fmt.Errorf("a repository has no tag; write %s and %s", quote("repository: "+bare), quote("tag: "+repo.Name[i+1:]))
	}
	if !isRepositoryName(repo.Name) {
		if lower := strings.ToLower(repo.Name); isRepositoryName(lower) {
			return fmt.Errorf("a repository name is in lower case; did you mean %s?", quote(lower))
		}
		return fmt.Errorf("%s is not a valid repository name; use 2 to 256 characters: lower-case letters and digits, joined by . _ - or /",
			quote(repo.Name))
	}
	*r = repo
	return nil
}

// splitRepository splits a name, an ARN or a URI into account, region and name. It does not validate the name.
func splitRepository(text string) (Repository, error) {
	if isARN(text) {
		a, err := parseARN(text, "ecr", "repository/", "NAME")
		return Repository{Name: a.resource, Account: a.account, Region: a.region}, err
	}
	uri, hasScheme := strings.CutPrefix(text, "https://")
	host, name, hasPath := strings.Cut(uri, "/")
	host = strings.ToLower(host)
	if account, region, ok := parseRegistry(host); ok {
		if name == "" {
			return Repository{}, fmt.Errorf("this is a registry; add the repository, as in %s", quote(host+"/NAME"))
		}
		return Repository{Name: strings.TrimSuffix(name, "/"), Account: account, Region: region}, nil
	}
	// A repository name may contain dots, as in a pull-through cache. So the first part is refused only if it is clearly a
	// host.
	otherRegistry := hasPath && (strings.Contains(host, ":") || slices.Contains(
		[]string{"public.ecr.aws", "docker.io", "index.docker.io", "ghcr.io", "quay.io", "gcr.io", "registry.gitlab.com"}, host))
	if hasScheme || otherRegistry || strings.Contains(host, ".dkr") || strings.Contains(host, ".amazonaws.") {
		return Repository{}, fmt.Errorf("%s is not in a private ECR registry; write a name, or ACCOUNT.dkr.ecr.REGION.amazonaws.com/NAME", quote(text))
	}
	return Repository{Name: text}, nil
}

func parseRegistry(host string) (account, region string, ok bool) {
	account, rest, _ := strings.Cut(host, ".")
	for _, endpoint := range [...]string{"dkr.ecr.", "dkr-ecr.", "dkr.ecr-fips.", "dkr-ecr-fips."} {
		if after, found := strings.CutPrefix(rest, endpoint); found {
			region, domain, _ := strings.Cut(after, ".")
			domains := []string{"amazonaws.com", "on.aws", "amazonaws.com.cn", "on.amazonwebservices.com.cn", "amazonaws.eu"}
			return account, region, isAccount(account) && isRegion(region) && slices.Contains(domains, domain)
		}
	}
	return "", "", false
}

func isRepositoryName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if !consistsOf(part, lowercase+digits+"._-") || strings.Trim(part, "._-") != part {
			return false
		}
	}
	return len(name) >= 2 && len(name) <= 256
}
