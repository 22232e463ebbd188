// Package sts simulates AssumeRole and GetCallerIdentity. The iam package decides who may assume a role.
package sts

import (
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Service is the simulated STS.
type Service struct{ api *wire.Query }

type identity struct {
	Account string
	ARN     string `xml:"Arn"`
	UserID  string `xml:"UserId"`
}

type assumeRoleInput struct {
	RoleARN         string `query:"RoleArn"`
	RoleSessionName string
	ExternalID      *string `query:"ExternalId"`
	Policy          *string
}

type session struct {
	AccessKeyID     string `xml:"Credentials>AccessKeyId"`
	SecretAccessKey string `xml:"Credentials>SecretAccessKey"`
	SessionToken    string `xml:"Credentials>SessionToken"`
	Expiration      string `xml:"Credentials>Expiration"`
	ARN             string `xml:"AssumedRoleUser>Arn"`
}

var (
	sessionNamePattern = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
	externalIDPattern  = regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`)
)

// New returns a service whose GetCallerIdentity reports every caller as the same IAM user in the cloud's account.
// AssumeRole calls startSession, without the cloud's lock, for the new caller's access key id and ARN.
func New(c *cloud.Cloud, startSession func(roleARN, sessionName string) (caller, arn string)) *Service {
	api := wire.NewQuery(new(sync.Mutex), "https://sts.amazonaws.com/doc/2011-06-15/")
	wire.HandleQuery(api, "AssumeRole", func(in assumeRoleInput) (session, error) {
		if in.Policy != nil {
			return session{}, wire.Errorf("UnknownOperationException", "the simulator does not implement sts:AssumeRole with a session policy")
		}
		if !sessionNamePattern.MatchString(in.RoleSessionName) {
			return session{}, wire.Errorf("ValidationError", "Value at 'roleSessionName' must match %s", sessionNamePattern)
		}
		if in.ExternalID != nil && !externalIDPattern.MatchString(*in.ExternalID) {
			return session{}, wire.Errorf("ValidationError", "Value at 'externalId' must match %s", externalIDPattern)
		}
		// The SDK compares the expiry with the real clock, and the virtual clock may be on either side of that. The
		// simulator itself accepts the credentials for ever.
		expiry := time.Unix(max(c.Now().Unix(), time.Now().Unix()), 0).Add(time.Hour)
		caller, arn := startSession(in.RoleARN, in.RoleSessionName)
		return session{caller, "simulated", "simulated", expiry.UTC().Format(time.RFC3339), arn}, nil
	})
	wire.HandleQuery(api, "GetCallerIdentity", func(struct{}) (identity, error) {
		return identity{
			Account: c.Account,
			ARN:     fmt.Sprintf("arn:%s:iam::%s:user/simulator", c.Partition, c.Account),
			UserID:  "AIDASIMULATOREXAMPLE0",
		}, nil
	})
	return &Service{api: api}
}

// API returns the operations that the gateway serves for STS.
func (s *Service) API() wire.API { return s.api }
