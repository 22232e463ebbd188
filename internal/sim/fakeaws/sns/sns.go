// Package sns simulates publishing to SNS topics.
package sns

import (
	"strings"
	"unicode"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// Message is one that was published.
type Message struct {
	Topic            string `query:"TopicArn"`
	Subject, Message string
}

// Service holds the topics.
type Service struct {
	api *wire.Query
	// Messages is guarded by the cloud's lock.
	Messages []Message
}

type topic struct {
	ARN string `xml:"TopicArn"`
}

type receipt struct {
	ID string `xml:"MessageId"`
}

// New returns a service with no topics.
func New(c *cloud.Cloud) *Service {
	s, topics := &Service{api: wire.NewQuery(c, "http://sns.amazonaws.com/doc/2010-03-31/")}, map[string]bool{}
	wire.HandleQuery(s.api, "CreateTopic", func(in struct{ Name string }) (topic, error) {
		topics[c.ARN("sns", in.Name)] = true
		return topic{c.ARN("sns", in.Name)}, nil
	})
	wire.HandleQuery(s.api, "Publish", func(in Message) (receipt, error) {
		switch {
		case !topics[in.Topic]:
			return receipt{}, &wire.Error{Status: 404, Code: "NotFound", Message: "Topic does not exist"}
		case len(in.Subject) > 99 || strings.ContainsFunc(in.Subject, unicode.IsControl):
			return receipt{}, wire.Errorf("InvalidParameter", "Invalid parameter: Subject")
		case in.Message == "":
			return receipt{}, wire.Errorf("InvalidParameter", "Invalid parameter: Empty message")
		}
		s.Messages = append(s.Messages, in)
		return receipt{c.UUID()}, nil
	})
	return s
}

// API is the service as the endpoint sees it.
func (s *Service) API() wire.API { return s.api }
