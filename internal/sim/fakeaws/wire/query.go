package wire

import (
	"bytes"
	"encoding/xml"
	"net/url"
	"reflect"
	"sync"
)

const (
	xmlContentType = "text/xml"
	ec2Namespace   = "http://ec2.amazonaws.com/doc/2016-11-15/"
	// requestID is constant. With a random id, the order of concurrent reads would change the ids that a seed
	// generates.
	requestID = "00000000-0000-4000-8000-000000000000"
)

// Query is a service that takes a URL-encoded form and answers in XML: the AWS Query protocol, or EC2's dialect of it.
type Query struct {
	// Identify, if set, returns a caller's ARN. It is called without the lock.
	Identify func(caller string) string

	lock       sync.Locker
	xmlns      string
	ec2        bool
	operations map[string]func(*Call, url.Values) ([]byte, error)
}

// NewQuery returns an AWS Query service whose operations run with the lock held.
func NewQuery(lock sync.Locker, xmlns string) *Query {
	return &Query{lock: lock, xmlns: xmlns, operations: map[string]func(*Call, url.Values) ([]byte, error){}}
}

// NewEC2Query returns a service in EC2's dialect whose operations run with the lock held.
func NewEC2Query(lock sync.Locker) *Query {
	api := NewQuery(lock, ec2Namespace)
	api.ec2 = true
	return api
}

// Signed is embedded in the input of an operation that needs to know who made the call.
type Signed struct{ arn string }

func (s *Signed) sign(arn string) { s.arn = arn }

// CallerARN returns the caller's ARN, or "" if the service has no Identify function.
func (s *Signed) CallerARN() string { return s.arn }

// HandleQuery adds an operation. In and Out are structs.
//
// A field of In takes its parameter's name from its query tag, else from the first element of its xml tag (capitalized
// for EC2), else from its Go name. A pointer or slice stays nil when the parameter is absent. Out is encoded by
// encoding/xml under the lock, so it may point to the service's own state.
func HandleQuery[In, Out any](api *Query, name string, operation func(In) (Out, error)) {
	api.operations[name] = func(call *Call, form url.Values) ([]byte, error) {
		var in In
		if err := (formDecoder{ec2: api.ec2}).decode(parseTree(form), reflect.ValueOf(&in).Elem()); err != nil {
			return nil, err
		}
		if signed, ok := any(&in).(interface{ sign(string) }); ok && api.Identify != nil {
			signed.sign(api.Identify(call.Caller))
		}
		api.lock.Lock()
		defer api.lock.Unlock()
		out, err := operation(in)
		if err != nil {
			return nil, err
		}
		return api.envelope(name, out)
	}
}

func (api *Query) envelope(name string, out any) ([]byte, error) {
	root := xml.StartElement{Name: xml.Name{Space: api.xmlns, Local: name + "Response"}}
	var body bytes.Buffer
	encoder := xml.NewEncoder(&body)
	if api.ec2 {
		err := encoder.EncodeElement(out, root)
		return body.Bytes(), err
	}
	if err := encoder.EncodeToken(root); err != nil {
		return nil, err
	}
	if err := encoder.EncodeElement(out, element(name+"Result")); err != nil {
		return nil, err
	}
	metadata := struct {
		RequestID string `xml:"RequestId"`
	}{requestID}
	if err := encoder.EncodeElement(metadata, element("ResponseMetadata")); err != nil {
		return nil, err
	}
	if err := encoder.EncodeToken(root.End()); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return body.Bytes(), err
}

func element(name string) xml.StartElement { return xml.StartElement{Name: xml.Name{Local: name}} }

// Operation implements API.
func (*Query) Operation(call *Call) string {
	form, _ := parseForm(call) // Serve reports a malformed form
	return form.Get("Action")
}

func parseForm(call *Call) (url.Values, error) {
	if len(call.Body) == 0 {
		return url.ParseQuery(call.Request.URL.RawQuery)
	}
	return url.ParseQuery(string(call.Body))
}

// Serve implements API.
func (api *Query) Serve(call *Call) Reply {
	form, err := parseForm(call)
	if err != nil {
		return api.Refuse(Errorf("MalformedQueryString", "%v", err))
	}
	operation, ok := api.operations[call.Operation]
	if !ok {
		return api.Refuse(notSimulated(call))
	}
	body, err := operation(call, form)
	if err != nil {
		return api.Refuse(asError(err))
	}
	return reply(200, xmlContentType, body)
}

// Refuse implements API.
func (api *Query) Refuse(e *Error) Reply {
	if api.ec2 {
		body, _ := xml.Marshal(struct { // strings always marshal
			XMLName   xml.Name `xml:"Response"`
			Code      string   `xml:"Errors>Error>Code"`
			Message   string   `xml:"Errors>Error>Message"`
			RequestID string
		}{Code: e.Code, Message: e.Message, RequestID: requestID})
		return reply(e.Status, xmlContentType, body)
	}
	fault := "Sender"
	if e.Status >= 500 {
		fault = "Receiver"
	}
	body, _ := xml.Marshal(struct { // strings always marshal
		XMLName   xml.Name
		Type      string `xml:"Error>Type"`
		Code      string `xml:"Error>Code"`
		Message   string `xml:"Error>Message"`
		RequestID string `xml:"RequestId"`
	}{xml.Name{Space: api.xmlns, Local: "ErrorResponse"}, fault, e.Code, e.Message, requestID})
	return reply(e.Status, xmlContentType, body)
}

// List is a list in AWS Query. With omitempty, an empty List is left out entirely, whereas a slice tagged "Name>member"
// is not.
type List[T any] []T

// MarshalXML implements xml.Marshaler.
func (l List[T]) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	return encoder.EncodeElement(struct {
		Members []T `xml:"member"`
	}{l}, start)
}
