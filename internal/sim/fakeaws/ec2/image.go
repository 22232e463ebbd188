package ec2

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// AMI is a machine image to register.
type AMI struct {
	// ID is generated if it is empty.
	ID   string
	Name string
	// Owner defaults to this account. It may be another account's id, amazon or aws-marketplace, and the AMI is then
	// shared with this account.
	Owner string
	// Tags are the tags that this account sees. On AWS, the owner's tags are not shared along with an AMI.
	Tags map[string]string
	// Program runs on each instance. If it has an ExitCode, the instance keeps running with nothing listening.
	Program cloud.Program
	// Ports are where the program listens, in addition to the ports of its target groups. If there are no ports of
	// either kind, it listens on 8080.
	Ports []int
}

type image struct {
	ID             string `xml:"imageId"`
	Name           string `xml:"name"`
	State          string `xml:"imageState"`
	Owner          string `xml:"imageOwnerId"`
	Alias          string `xml:"imageOwnerAlias,omitempty"`
	Created        string `xml:"creationDate"`
	Public         bool   `xml:"isPublic"`
	Architecture   string `xml:"architecture"`
	Type           string `xml:"imageType"`
	RootDeviceType string `xml:"rootDeviceType"`
	RootDeviceName string `xml:"rootDeviceName"`
	Virtualization string `xml:"virtualizationType"`
	Tags           tags   `xml:"tagSet>item"`
	ami            AMI
}

const available = "available"

var (
	imageID   = regexp.MustCompile(`^ami-([0-9a-f]{8}|[0-9a-f]{17})$`)
	accountID = regexp.MustCompile(`^\d{12}$`)
	aliases   = map[string]string{"amazon": "137112412989", "aws-marketplace": "679593333241"}
)

// RegisterAMI adds an AMI in the available state and returns its id. The caller holds the lock.
func (s *Service) RegisterAMI(ami AMI) (string, error) {
	i := &image{
		ID: cmp.Or(ami.ID, "ami-"+s.cloud.ID(cloud.Hex, 17)), Name: ami.Name, State: available, Tags: tagsOf(ami.Tags), ami: ami,
		Owner: cmp.Or(aliases[ami.Owner], ami.Owner, s.cloud.Account), Created: s.now().Format("2006-01-02T15:04:05.000Z"),
		Architecture: "x86_64", Type: "machine", RootDeviceType: "ebs", RootDeviceName: "/dev/xvda", Virtualization: "hvm",
	}
	if aliases[ami.Owner] != "" {
		i.Alias, i.Public = ami.Owner, true
	}
	switch {
	case i.Name == "":
		return "", fmt.Errorf("register AMI %s: it needs a name", i.ID)
	case !imageID.MatchString(i.ID) || s.images[i.ID] != nil:
		return "", fmt.Errorf("register AMI %s: the id %q is malformed or taken", i.Name, i.ID)
	case !accountID.MatchString(i.Owner):
		return "", fmt.Errorf("register AMI %s: the owner %q is neither an account id nor an alias", i.Name, i.Owner)
	}
	for _, other := range s.images {
		if other.State == available && other.Owner == i.Owner && other.Name == i.Name {
			return "", fmt.Errorf("register AMI %s: %s has that name", i.Name, other.ID)
		}
	}
	s.images[i.ID] = i
	s.emitImageState(i)
	return i.ID, nil
}

func (s *Service) emitImageState(i *image) {
	if i.Owner != s.cloud.Account {
		return
	}
	arn := fmt.Sprintf("arn:%s:ec2:%s::image/%s", s.cloud.Partition, s.cloud.Region, i.ID)
	s.cloud.Emit(s.cloud.NewEvent("aws.ec2", "EC2 AMI State Change", []string{arn}, struct {
		RequestID           string `json:"RequestId"`
		ImageID             string `json:"ImageId"`
		State, ErrorMessage string
	}{RequestID: s.cloud.UUID(), ImageID: i.ID, State: i.State}))
}

// AMI returns the AMI with the id if it can be launched, and otherwise the error that EC2 gives. The caller holds the
// lock.
func (s *Service) AMI(id string) (AMI, error) {
	i, err := s.availableImage(id)
	if err != nil {
		return AMI{}, err
	}
	return i.ami, nil
}

func (s *Service) availableImage(id string) (*image, error) {
	if !imageID.MatchString(id) {
		return nil, wire.Errorf("InvalidAMIID.Malformed", "Invalid id: %q (expecting \"ami-...\")", id)
	}
	if i := s.images[id]; i != nil && i.State == available {
		return i, nil
	}
	return nil, wire.Errorf("InvalidAMIID.NotFound", "The image id '[%s]' does not exist", id)
}

func (s *Service) deregisterImage(in struct {
	ID string `query:"ImageId"`
}) (returnOutput, error) {
	i, err := s.availableImage(in.ID)
	if err != nil {
		return returnOutput{}, err
	}
	if i.Owner != s.cloud.Account {
		return returnOutput{}, wire.Errorf("AuthFailure", "Not authorized for image:%s", i.ID)
	}
	i.State = "deregistered"
	s.emitImageState(i)
	return returnOutput{true}, nil
}

type imagesOutput struct {
	Images    []*image `xml:"imagesSet>item"`
	NextToken string   `xml:"nextToken,omitempty"`
}

func (s *Service) describeImages(in struct {
	IDs        []string `query:"ImageId"`
	Owners     []string `query:"Owner"`
	Filters    []filter `query:"Filter"`
	MaxResults int
	NextToken  string
}) (out imagesOutput, _ error) {
	switch {
	case in.MaxResults != 0 && len(in.IDs) > 0:
		return out, wire.Errorf("InvalidParameterCombination", "The parameter imagesSet cannot be used with the parameter maxResults")
	case in.MaxResults != 0 && in.MaxResults < 5:
		return out, wire.Errorf("InvalidParameterValue", "maxResults must be at least 5, not %d", in.MaxResults)
	}
	for _, id := range in.IDs {
		// While an instance still runs a deregistered AMI, DescribeImages returns an empty list for it, not an error.
		if _, err := s.availableImage(id); err != nil && (s.images[id] == nil || !s.imageInUse(id)) {
			return out, err
		}
	}
	for n, owner := range in.Owners {
		if owner == "self" {
			in.Owners[n] = s.cloud.Account
		} else if aliases[owner] == "" && owner != "aws-backup-vault" && !accountID.MatchString(owner) {
			return out, wire.Errorf("InvalidUserID.Malformed", "Invalid user id: %q", owner)
		}
	}
	filters, err := compileFilters(in.Filters, "name", "state", "image-id", "owner-id", "owner-alias", "architecture", "root-device-type", "virtualization-type")
	if err != nil {
		return out, err
	}
	out.Images, out.NextToken = wire.Page(s.images, func(i *image) bool {
		return i.State == available && (len(in.IDs) == 0 || slices.Contains(in.IDs, i.ID)) &&
			(len(in.Owners) == 0 || slices.Contains(in.Owners, i.Owner) || slices.Contains(in.Owners, i.Alias)) &&
			filters.matches(map[string]string{
				"name": i.Name, "state": i.State, "image-id": i.ID, "owner-id": i.Owner, "owner-alias": i.Alias,
				"architecture": i.Architecture, "root-device-type": i.RootDeviceType, "virtualization-type": i.Virtualization,
			}, i.Tags)
	}, in.NextToken, cmp.Or(in.MaxResults, math.MaxInt))
	return out, nil
}

func (s *Service) imageInUse(imageID string) bool {
	return slices.ContainsFunc(s.reservations, func(r reservation) bool {
		return slices.ContainsFunc(r.Instances, func(i instance) bool { return i.ImageID == imageID && i.State != Terminated })
	})
}
