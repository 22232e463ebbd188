// Package imageref reads and writes the image references of task definitions and launch templates.
package imageref

import (
	"regexp"
	"strings"
)

// Ref is host/repository:tag@digest, where any part but the repository may be empty.
type Ref struct {
	Host, Repository, Tag, Digest string
}

// Parse splits a reference. It accepts anything, as ECS does.
func Parse(image string) Ref {
	if IsAMI(image) {
		return Ref{Digest: image}
	}
	var ref Ref
	name, digest, _ := strings.Cut(image, "@")
	ref.Digest = digest
	if host, rest, ok := strings.Cut(name, "/"); ok && strings.ContainsAny(host, ".:") {
		ref.Host, name = host, rest
	}
	ref.Repository, ref.Tag, _ = strings.Cut(name, ":")
	return ref
}

// AMIs stands where a repository would, for an AMI, whose id takes the place of a digest. ECR's names have no capitals.
var AMIs = Repository{Name: "AMI"}

// IsAMI reports whether a text is an AMI's id.
func IsAMI(text string) bool {
	hex, ok := strings.CutPrefix(text, "ami-")
	return ok && len(hex) >= 8 && len(hex) <= 17 && strings.Trim(hex, "0123456789abcdef") == ""
}

// Follows reports whether a task started now would run whatever the tag names now.
func (r Ref) Follows(tag string) bool {
	return r.Digest == "" && (r.Tag == tag || r.Tag == "" && tag == "latest")
}

// Pinned names one image of the same repository, on the same host.
func (r Ref) Pinned(digest string) string {
	if IsAMI(digest) {
		return digest
	}
	return strings.TrimPrefix(r.Host+"/"+r.Repository, "/") + "@" + digest
}

// The plain, dual-stack and FIPS hosts, in any partition.
var ecrHost = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.`)

// Repository is an ECR repository.
type Repository struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Name    string `json:"name"`
}

// ECR returns the repository, if the reference is to one in ECR.
func (r Ref) ECR() (Repository, bool) {
	host := ecrHost.FindStringSubmatch(r.Host)
	if host == nil {
		return Repository{}, false
	}
	return Repository{Account: host[1], Region: host[2], Name: r.Repository}, true
}

// Holds reports whether the reference is to an image of this repository.
func (r Repository) Holds(ref Ref) bool {
	if r == AMIs {
		return IsAMI(ref.Digest)
	}
	other, ok := ref.ECR()
	return ok && other.Name == r.Name && other.Region == r.Region && (other.Account == r.Account || r.Account == "")
}

// Ref is the repository on its usual host.
func (r Repository) Ref() Ref {
	domain := "amazonaws.com"
	switch {
	case strings.HasPrefix(r.Region, "cn-"):
		domain = "amazonaws.com.cn"
	case strings.HasPrefix(r.Region, "eusc-"):
		domain = "amazonaws.eu"
	}
	return Ref{Host: r.Account + ".dkr.ecr." + r.Region + "." + domain, Repository: r.Name}
}

// Short is enough of a digest for a person to recognise it.
func Short(digest string) string {
	if IsAMI(digest) {
		return digest
	}
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 12)]
}
