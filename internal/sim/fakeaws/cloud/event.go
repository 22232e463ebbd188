package cloud

import (
	"encoding/json"
	"fmt"
	"time"
)

// Event is an EventBridge event.
type Event struct {
	Version    string          `json:"version"`
	ID         string          `json:"id"`
	DetailType string          `json:"detail-type"`
	Source     string          `json:"source"`
	Account    string          `json:"account"`
	Time       time.Time       `json:"time"`
	Region     string          `json:"region"`
	Resources  []string        `json:"resources"`
	Detail     json.RawMessage `json:"detail"`
}

// Subscribe calls the receiver, with the lock held, for every later event. The caller holds the lock.
func (c *Cloud) Subscribe(receiver func(Event)) { c.subscribers = append(c.subscribers, receiver) }

// NewEvent wraps a detail in an EventBridge envelope, and panics if the detail does not marshal to JSON. The caller
// holds the lock.
func (c *Cloud) NewEvent(source, detailType string, resources []string, detail any) Event {
	raw, err := json.Marshal(detail)
	if err != nil {
		panic(fmt.Sprintf("the detail of a %s event is not JSON: %v", detailType, err))
	}
	return Event{
		Version: "0", ID: c.UUID(), DetailType: detailType, Source: source,
		Account: c.Account, Region: c.Region, Time: c.Now().Truncate(time.Second),
		Resources: append([]string{}, resources...), Detail: raw,
	}
}

// Emit puts an event on the default bus. The caller holds the lock.
func (c *Cloud) Emit(e Event) {
	for _, receiver := range c.subscribers {
		receiver(e)
	}
}
