package iam

type profileOutput struct {
	Name  string        `xml:"InstanceProfile>InstanceProfileName"`
	ARN   string        `xml:"InstanceProfile>Arn"`
	Roles []profileRole `xml:"InstanceProfile>Roles>member"`
}

type profileRole struct {
	Name string `xml:"RoleName"`
	ARN  string `xml:"Arn"`
}

// getInstanceProfile assumes that every instance profile exists and holds a role of the same name. launchRequests
// assumes the same.
func (s *Service) getInstanceProfile(in struct {
	Name string `query:"InstanceProfileName"`
}) (profileOutput, error) {
	account := "arn:" + s.cloud.Partition + ":iam::" + s.cloud.Account
	return profileOutput{in.Name, account + ":instance-profile/" + in.Name, []profileRole{{in.Name, account + ":role/" + in.Name}}}, nil
}
