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

// AMIs is the placeholder repository of every AMI. An AMI's id takes the place of a digest. The name can't collide with a real
// repository, because ECR's names have no capitals.
var AMIs = Repository{Name: "AMI"}

// IsAMI reports whether a text is an AMI's id.
func IsAMI(text string) bool {
	hex, ok := strings.CutPrefix(text, "ami-")
	return ok && len(hex) >= 8 && len(hex) <= 17 && strings.Trim(hex, "0123456789abcdef") == ""
}

// Follows reports whether the reference names the tag without a digest, so that a new task would run whatever image has the
// tag.
func (r Ref) Follows(tag string) bool {
	return r.Digest == "" && (r.Tag == tag || r.Tag == "" && tag == "latest")
}

// Pinned returns a reference to one digest in the same repository, on the same host.
func (r Ref) Pinned(digest string) string {
	if IsAMI(digest) {
		return digest
	}
	return strings.TrimPrefix(r.Host+"/"+r.Repository, "/") + "@" + digest
}

// ecrHost matches ECR's plain, dual-stack and FIPS hosts, in any partition.
var ecrHost = regexp.MustCompile(`^(\d{12})\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.`)

// Repository is an ECR repository.
type Repository struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Name    string `json:"name"`
}

// ECR returns the reference's repository, if that repository is in ECR.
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

// Ref returns a reference to the repository on its standard host.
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

// Short returns enough of a digest for a person to recognise it.
func Short(digest string) string {
	if IsAMI(digest) {
		return digest
	}
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 12)]
}
