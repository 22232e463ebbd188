// Package dynamodb serves DynamoDB from truora/minidyn, or from another emulator on a loopback address.
//
// Where minidyn answers differently from DynamoDB, this package corrects the reply. These differences remain:
//   - Expressions work in float64, and an update rewrites all the item's numbers that way, so numbers
//     are exact only to 15 digits. A Unix time in nanoseconds loses precision.
//   - Keys are joined with a dot, so ("a.b", "c") and ("a", "b.c") are one item, and numeric sort keys
//     sort as text.
//   - Comparing a number with another type is an error, whereas DynamoDB evaluates it as false.
//   - There is no limit on the size of an item or of a Scan's page, no expiry and no stale read.
//   - Only the data that a Query returns counts towards its 1 MB page, and not what it filters out.
//   - A query and a transaction take time in proportion to the whole table.
package dynamodb

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/smithy-go"
	"github.com/truora/minidyn/server"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type operation func(ctx context.Context, body []byte) ([]byte, error)

type embedded struct {
	protocol
	cloud      *cloud.Cloud
	operations map[string]operation

	// mu makes each call atomic. minidyn does not guard its table list, and correcting a reply takes several steps.
	mu       sync.Mutex
	engine   *server.Client
	tokens   map[string]committedTransaction
	settings map[string]*settings
}

// Embedded returns a DynamoDB API that runs in this process and has no tables.
func Embedded(c *cloud.Cloud) wire.API {
	db := &embedded{cloud: c, engine: server.NewClient(), tokens: map[string]committedTransaction{}, settings: map[string]*settings{}}
	db.operations = map[string]operation{
		"CreateTable":        typed(db.createTable),
		"DescribeTable":      typed(db.describeTable),
		"UpdateTable":        typed(db.engine.UpdateTable),
		"DeleteTable":        typed(db.deleteTable),
		"GetItem":            typed(db.getItem),
		"BatchGetItem":       typed(db.batchGetItem),
		"TransactGetItems":   typed(db.transactGetItems),
		"Query":              typed(db.query),
		"Scan":               typed(db.scan),
		"PutItem":            typed(db.putItem),
		"UpdateItem":         typed(db.updateItem),
		"DeleteItem":         typed(db.deleteItem),
		"BatchWriteItem":     typed(db.engine.BatchWriteItem),
		"TransactWriteItems": typed(db.transactWriteItems),

		"DescribeTimeToLive":        db.onSettings(describeTimeToLive),
		"UpdateTimeToLive":          db.onSettings(updateTimeToLive),
		"DescribeContinuousBackups": db.onSettings(describeContinuousBackups),
		"UpdateContinuousBackups":   db.onSettings(updateContinuousBackups),
		"TagResource":               db.onSettings(tagResource),
		"ListTagsOfResource":        db.onSettings(listTagsOfResource),
	}
	return db
}

func typed[In, Out any](call func(context.Context, *In) (Out, error)) operation {
	return func(ctx context.Context, body []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, &errorBody{Type: "SerializationException", Message: err.Error()}
		}
		out, err := call(ctx, &in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

func (db *embedded) Serve(call *wire.Call) wire.Reply {
	serve, ok := db.operations[call.Operation]
	if !ok {
		return db.Refuse(wire.Errorf("UnknownOperationException", "the simulator does not implement dynamodb:%s", call.Operation))
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	body, err := serve(call.Request.Context(), call.Body)
	if err == nil {
		return reply(http.StatusOK, body)
	}
	if f, ok := errors.AsType[*errorBody](err); ok {
		return f.reply(http.StatusBadRequest)
	}
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return db.Refuse(wire.Errorf(e.ErrorCode(), "%s", e.ErrorMessage()))
	}
	return db.Refuse(wire.Errorf("ValidationException", "%v", err))
}

// protocol implements AWS JSON 1.0, with DynamoDB's X-Amz-Crc32 checksum header.
type protocol struct{}

func (protocol) Operation(call *wire.Call) string {
	_, name, _ := strings.Cut(call.Request.Header.Get("X-Amz-Target"), ".")
	return name
}

func (protocol) Refuse(e *wire.Error) wire.Reply {
	return (&errorBody{Type: e.Code, Message: e.Message}).reply(e.Status)
}

// errorBody is the JSON body of a DynamoDB error.
type errorBody struct {
	Type                string               `json:"__type"`
	Message             string               `json:"message"`
	Item                item                 `json:",omitempty"`
	CancellationReasons []cancellationReason `json:",omitempty"`
}

func (e *errorBody) Error() string { return e.Type + ": " + e.Message }

func (e *errorBody) reply(status int) wire.Reply {
	body, _ := json.Marshal(e) // values that were decoded from JSON always marshal
	return reply(status, body)
}

func reply(status int, body []byte) wire.Reply {
	return wire.Reply{Status: status, Body: body, Header: http.Header{
		"Content-Type": {"application/x-amz-json-1.0"},
		"X-Amz-Crc32":  {strconv.FormatUint(uint64(crc32.ChecksumIEEE(body)), 10)},
	}}
}
