// Package sts simulates GetCallerIdentity, which tells a client which account it is in.
package sts

import (
	"fmt"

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

// New returns a service that reports every caller as the same IAM user in the cloud's account.
func New(c *cloud.Cloud) *Service {
	api := wire.NewQuery(c, "https://sts.amazonaws.com/doc/2011-06-15/")
	wire.HandleQuery(api, "GetCallerIdentity", func(struct{}) (identity, error) {
		return identity{
			Account: c.Account,
			ARN:     fmt.Sprintf("arn:%s:iam::%s:user/simulator", c.Partition, c.Account),
			UserID:  "AIDASIMULATOREXAMPLE0",
		}, nil
	})
	return &Service{api: api}
}

// API returns the one operation that the gateway serves for STS.
func (s *Service) API() wire.API { return s.api }
