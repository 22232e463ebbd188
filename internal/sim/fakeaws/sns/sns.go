// Package sns simulates publishing to SNS topics.
package sns

import (
	"strings"
	"unicode"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Message is the input of a Publish call.
type Message struct {
	Topic            string `query:"TopicArn"`
	Subject, Message string
}

// Service is the simulated SNS, which keeps what is published and delivers nothing.
type Service struct {
	api *wire.Query
	// Messages holds every message published so far. The cloud's lock guards it.
	Messages []Message
}

type createTopicOutput struct {
	ARN string `xml:"TopicArn"`
}

type publishOutput struct {
	ID string `xml:"MessageId"`
}

// New returns a service with no topics.
func New(c *cloud.Cloud) *Service {
	s, topics := &Service{api: wire.NewQuery(c, "http://sns.amazonaws.com/doc/2010-03-31/")}, map[string]bool{}
	wire.HandleQuery(s.api, "CreateTopic", func(in struct{ Name string }) (createTopicOutput, error) {
		topics[c.ARN("sns", in.Name)] = true
		return createTopicOutput{c.ARN("sns", in.Name)}, nil
	})
	wire.HandleQuery(s.api, "Publish", func(in Message) (publishOutput, error) {
		switch {
		case !topics[in.Topic]:
			return publishOutput{}, &wire.Error{Status: 404, Code: "NotFound", Message: "Topic does not exist"}
		case len(in.Subject) > 99 || strings.ContainsFunc(in.Subject, unicode.IsControl):
			return publishOutput{}, wire.Errorf("InvalidParameter", "Invalid parameter: Subject")
		case in.Message == "":
			return publishOutput{}, wire.Errorf("InvalidParameter", "Invalid parameter: Empty message")
		}
		s.Messages = append(s.Messages, in)
		return publishOutput{c.UUID()}, nil
	})
	return s
}

// API returns the operations that the gateway serves for SNS: CreateTopic and Publish.
func (s *Service) API() wire.API { return s.api }
