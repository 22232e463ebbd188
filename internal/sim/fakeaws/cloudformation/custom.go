package cloudformation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

const maxResponse = 4096

type customRequest struct {
	RequestType, ServiceToken, ResponseURL, ResourceType string
	requestIdentity
	PhysicalID            string `json:"PhysicalResourceId,omitempty"`
	ResourceProperties    value
	OldResourceProperties value `json:",omitempty"`
}

// requestIdentity holds the fields that a custom resource's response must copy from the request.
type requestIdentity struct {
	Stack     string `json:"StackId"`
	Request   string `json:"RequestId"`
	LogicalID string `json:"LogicalResourceId"`
}

type customResponse struct {
	Status, Reason string
	requestIdentity
	PhysicalID string `json:"PhysicalResourceId"`
	Data       map[string]value
}

func putCustom(_ context.Context, c change, p struct{ ServiceToken string }) error {
	r := c.next
	request := customRequest{RequestType: "Create", ServiceToken: p.ServiceToken}
	if c.old != nil {
		var oldProperties struct{ ServiceToken string }
		if err := json.Unmarshal(c.old.properties, &oldProperties); err != nil || oldProperties.ServiceToken != p.ServiceToken {
			return errors.New("modifying service token is not allowed")
		}
		request.RequestType, request.PhysicalID, request.OldResourceProperties = "Update", c.old.physicalID, c.old.handlerProperties()
		r.physicalID = c.old.physicalID
	}
	// Set remove before the request is sent, because a rollback deletes even a resource whose creation failed.
	r.remove = func(context.Context) error {
		response, err := c.invokeHandler(r, customRequest{RequestType: "Delete", ServiceToken: p.ServiceToken, PhysicalID: r.physicalID})
		if err == nil && response.PhysicalID != r.physicalID {
			return fmt.Errorf("the physical id changed from %s to %s during deletion", r.physicalID, response.PhysicalID)
		}
		return err
	}
	response, err := c.invokeHandler(r, request)
	if err != nil {
		return err
	}
	r.physicalID, r.attributes = response.PhysicalID, map[string]string{}
	for name, v := range response.Data {
		r.attributes[name] = fmt.Sprint(v)
	}
	return nil
}

// handlerProperties returns the properties as CloudFormation sends them to a custom resource's handler, with every
// number and boolean turned into a string.
func (r *resource) handlerProperties() value {
	var properties value
	_ = json.Unmarshal(r.properties, &properties) // put marshaled them, so they are valid JSON
	return stringify(properties)
}

func stringify(v value) value {
	switch v := v.(type) {
	case []value:
		for i := range v {
			v[i] = stringify(v[i])
		}
	case map[string]value:
		for name := range v {
			v[name] = stringify(v[name])
		}
	case bool, float64:
		return fmt.Sprint(v)
	}
	return v
}

// invokeHandler invokes a custom resource's function, and returns the response that it PUTs to the ResponseURL. As on
// AWS, the function's return value is ignored.
func (s *Stack) invokeHandler(r *resource, request customRequest) (response customResponse, _ error) {
	bodies := make(chan []byte, 1)
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, put *http.Request) {
		body, err := io.ReadAll(put.Body)
		// S3 rejects an upload that has no Content-Length.
		if err != nil || put.Method != http.MethodPut || put.ContentLength < 0 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		select {
		case bodies <- body:
		default:
		}
	}))
	defer bucket.Close()

	s.sim.Cloud.Lock()
	request.requestIdentity = requestIdentity{Stack: s.arn(), Request: s.sim.Cloud.UUID(), LogicalID: r.logicalID}
	s.sim.Cloud.Unlock()
	request.ResponseURL = bucket.URL + "/cloudformation-custom-resource-response-" + strings.ReplaceAll(s.sim.Cloud.Region, "-", "") + "/response?signature=simulated"
	request.ResourceType, request.ResourceProperties = r.resourceType, r.handlerProperties()
	payload, err := json.Marshal(request)
	if err != nil {
		return response, err
	}
	_, err = s.sim.Invoke(request.ServiceToken, payload)
	select {
	case body := <-bodies:
		return readResponse(body, request)
	default:
		return response, errors.Join(errors.New("the custom resource sent no response"), err)
	}
}

func readResponse(body []byte, request customRequest) (response customResponse, _ error) {
	switch err := json.Unmarshal(body, &response); {
	case err != nil:
		return response, fmt.Errorf("the response is not JSON: %w", err)
	case len(body) > maxResponse:
		return response, fmt.Errorf("the response is over %d bytes", maxResponse)
	case response.requestIdentity != request.requestIdentity:
		return response, fmt.Errorf("the response is for %+v, not %+v", response.requestIdentity, request.requestIdentity)
	case response.Status != "SUCCESS":
		return response, fmt.Errorf("the custom resource answered %s: %s", response.Status, response.Reason)
	case response.PhysicalID == "":
		return response, errors.New("the response has no PhysicalResourceId")
	}
	return response, nil
}
