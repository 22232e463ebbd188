// Package cloudformation responds to CloudFormation's requests for the stack's custom resources.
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
	// responseTime is reserved before the function's deadline for sending the response. Without a response the stack would
	// hang.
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

// Serve runs work and sends the outcome to CloudFormation. It returns an error only if the response could not be sent.
func Serve(ctx context.Context, c clock.Clock, change trigger.SetupRequest, work func(context.Context, trigger.SetupRequest) error) error {
	workCtx, cancel := clock.BeforeDeadline(ctx, responseTime, 3)
	defer cancel()
	reply := resourceResponse{Status: "SUCCESS", StackID: change.StackID, RequestID: change.RequestID, LogicalID: change.LogicalID, PhysicalID: change.NextID()}
	if err := fault.Catch(func() error { return work(workCtx, change) }); err != nil {
		// CloudFormation limits the whole response to 4 KB.
		reply.Status, reply.Reason = "FAILED", fmt.Sprintf("%.500s", err)
		// A failed update has replaced nothing, so the resource keeps its physical id.
		reply.PhysicalID = cmp.Or(change.PhysicalID, reply.PhysicalID)
	}
	body, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		if err = putResponse(ctx, change.ResponseURL, body); err == nil {
			return nil
		}
		if attempt == maxAttempts || c.Sleep(ctx, time.Second) != nil {
			// A url.Error quotes the presigned URL, including its signature, so report only the cause.
			if wrapped, ok := errors.AsType[*url.Error](err); ok {
				err = wrapped.Err
			}
			return fmt.Errorf("answer CloudFormation: %w", err)
		}
	}
}

func putResponse(ctx context.Context, responseURL string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, responseTime/(maxAttempts+1))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, responseURL, bytes.NewReader(body))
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
