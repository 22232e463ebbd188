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
	identity
	PhysicalID            string `json:"PhysicalResourceId,omitempty"`
	ResourceProperties    value
	OldResourceProperties value `json:",omitempty"`
}

// identity must come back as it was sent.
type identity struct {
	Stack     string `json:"StackId"`
	Request   string `json:"RequestId"`
	LogicalID string `json:"LogicalResourceId"`
}

type customResponse struct {
	Status, Reason string
	identity
	PhysicalID string `json:"PhysicalResourceId"`
	Data       map[string]value
}

func putCustom(_ context.Context, c change, p struct{ ServiceToken string }) error {
	r := c.next
	request := customRequest{RequestType: "Create", ServiceToken: p.ServiceToken}
	if c.old != nil {
		var was struct{ ServiceToken string }
		if err := json.Unmarshal(c.old.properties, &was); err != nil || was.ServiceToken != p.ServiceToken {
			return errors.New("modifying service token is not allowed")
		}
		request.RequestType, request.PhysicalID, request.OldResourceProperties = "Update", c.old.physical, c.old.passed()
		r.physical = c.old.physical
	}
	// A rollback deletes even a resource whose creation failed.
	r.remove = func(context.Context) error {
		response, err := c.send(r, customRequest{RequestType: "Delete", ServiceToken: p.ServiceToken, PhysicalID: r.physical})
		if err == nil && response.PhysicalID != r.physical {
			return fmt.Errorf("the physical id changed from %s to %s during deletion", r.physical, response.PhysicalID)
		}
		return err
	}
	response, err := c.send(r, request)
	if err != nil {
		return err
	}
	r.physical, r.attributes = response.PhysicalID, map[string]string{}
	for name, v := range response.Data {
		r.attributes[name] = fmt.Sprint(v)
	}
	return nil
}

// passed is the properties as a handler gets them, with every number and boolean turned to text.
func (r *resource) passed() value {
	var properties value
	_ = json.Unmarshal(r.properties, &properties) // they were marshaled here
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

// send invokes the handler. What it returns counts for nothing: the answer is what it PUTs.
func (s *Stack) send(r *resource, request customRequest) (response customResponse, _ error) {
	bodies := make(chan []byte, 1)
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, put *http.Request) {
		body, err := io.ReadAll(put.Body)
		// S3 takes no upload of unknown length.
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
	request.identity = identity{Stack: s.arn(), Request: s.sim.Cloud.UUID(), LogicalID: r.id}
	s.sim.Cloud.Unlock()
	request.ResponseURL = bucket.URL + "/cloudformation-custom-resource-response-" + strings.ReplaceAll(s.sim.Cloud.Region, "-", "") + "/response?signature=simulated"
	request.ResourceType, request.ResourceProperties = r.kind, r.passed()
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
	case response.identity != request.identity:
		return response, fmt.Errorf("the response is for %+v, not %+v", response.identity, request.identity)
	case response.Status != "SUCCESS":
		return response, fmt.Errorf("the custom resource answered %s: %s", response.Status, response.Reason)
	case response.PhysicalID == "":
		return response, errors.New("the response has no PhysicalResourceId")
	}
	return response, nil
}
