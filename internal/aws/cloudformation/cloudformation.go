// Package cloudformation answers for the stack's custom resources.
package cloudformation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cutover/cutover/internal/controller/trigger"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/internal/lib/fault"
)

const (
	// responseTime is kept back from the function's deadline. With no answer the stack would hang.
	responseTime = 15 * time.Second
	maxAttempts  = 3
)

type resourceResponse struct {
	Status     string
	Reason     string `json:",omitempty"`
	StackID    string `json:"StackId"`
	RequestID  string `json:"RequestId"`
	LogicalID  string `json:"LogicalResourceId"`
	PhysicalID string `json:"PhysicalResourceId"`
}

// Serve does the work and tells CloudFormation how it went. It fails only if it couldn't tell.
func Serve(ctx context.Context, c clock.Clock, change trigger.ServiceSetChange, work func(context.Context, trigger.ServiceSetChange) error) error {
	working, cancel := clock.BeforeDeadline(ctx, responseTime, 3)
	defer cancel()
	reply := resourceResponse{Status: "SUCCESS", StackID: change.StackID, RequestID: change.RequestID, LogicalID: change.LogicalID, PhysicalID: change.NextID()}
	if err := fault.Catch(func() error { return work(working, change) }); err != nil {
		// The whole answer may have 4 KB.
		reply.Status, reply.Reason = "FAILED", fmt.Sprintf("%.500s", err)
		// An update that failed has replaced nothing.
		reply.PhysicalID = cmp.Or(change.PhysicalID, reply.PhysicalID)
	}
	body, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		if err = put(ctx, change.ResponseURL, body); err == nil {
			return nil
		}
		if try == maxAttempts || c.Sleep(ctx, time.Second) != nil {
			// The URL's own error would quote its signature.
			if wrapped, ok := errors.AsType[*url.Error](err); ok {
				err = wrapped.Err
			}
			return fmt.Errorf("answer CloudFormation: %w", err)
		}
	}
}

func put(ctx context.Context, to string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, responseTime/(maxAttempts+1))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, to, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
