package dynamodb

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/truora/minidyn/server"
)

const tokenLifetime = 10 * time.Minute

// committedTransaction is kept so that a retry with the same ClientRequestToken doesn't write again.
type committedTransaction struct {
	request [sha256.Size]byte
	expires time.Time
}

type cancellationReason struct {
	Code    string
	Message string `json:",omitempty"`
	Item    item   `json:",omitempty"`
}

func (db *embedded) transactWriteItems(ctx context.Context, in *server.TransactWriteItemsInput) (out struct{}, err error) {
	if n := len(in.TransactItems); n < 1 || n > 100 {
		return out, &errorBody{Type: "ValidationException", Message: "Value at 'transactItems' must have length between 1 and 100"}
	}
	request, err := json.Marshal(in.TransactItems)
	if err != nil {
		return out, err
	}
	now, token := db.cloud.Now(), aws.ToString(in.ClientRequestToken)
	this := committedTransaction{sha256.Sum256(request), now.Add(tokenLifetime)}
	if earlier := db.tokens[token]; token != "" && now.Before(earlier.expires) {
		if earlier.request != this.request {
			err = &errorBody{Type: "IdempotentParameterMismatchException", Message: "The token was used for a different request"}
		}
		return out, err
	}
	if err := db.checkConditions(ctx, in.TransactItems); err != nil {
		return out, err
	}
	if _, err := db.engine.TransactWriteItems(ctx, in); err != nil {
		return out, err
	}
	db.tokens[token] = this
	for _, action := range in.TransactItems {
		if action.Update != nil {
			if _, err := db.finishRemove(ctx, action.Update); err != nil {
				return out, err
			}
		}
	}
	return out, nil
}

// checkConditions returns a TransactionCanceledException with a reason for every action, as DynamoDB does, or nil if all the
// conditions hold. minidyn must cancel no transaction itself: in undoing one, it drops the type of every empty map in the table.
func (db *embedded) checkConditions(ctx context.Context, actions []server.TransactWriteItem) error {
	reasons, codes := make([]cancellationReason, len(actions)), make([]string, len(actions))
	for i, action := range actions {
		var err error
		if reasons[i], err = db.evaluateCondition(ctx, conditionOf(action)); err != nil {
			return err
		}
		codes[i] = reasons[i].Code
	}
	if !slices.Contains(codes, "ConditionalCheckFailed") {
		return nil
	}
	return &errorBody{
		Type:                "TransactionCanceledException",
		Message:             "Transaction cancelled, please refer cancellation reasons for specific reasons [" + strings.Join(codes, ", ") + "]",
		CancellationReasons: reasons,
	}
}

func (db *embedded) evaluateCondition(ctx context.Context, check server.ConditionCheck) (_ cancellationReason, err error) {
	if check.ConditionExpression == nil {
		return cancellationReason{Code: "None"}, nil
	}
	if check.Key, err = db.primaryKey(ctx, check.TableName, check.Key); err != nil {
		return cancellationReason{}, err
	}
	stored, err := db.storedItem(ctx, check.TableName, check.Key)
	if err != nil {
		return cancellationReason{}, err
	}
	// Neither write changes anything.
	names := placeholdersUsedBy(*check.ConditionExpression, check.ExpressionAttributeNames)
	values := placeholdersUsedBy(*check.ConditionExpression, check.ExpressionAttributeValues)
	if len(stored) > 0 {
		_, err = db.engine.PutItem(ctx, &server.PutItemInput{
			TableName: check.TableName, Item: stored, ConditionExpression: check.ConditionExpression, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		})
	} else {
		_, err = db.engine.DeleteItem(ctx, &server.DeleteItemInput{
			TableName: check.TableName, Key: check.Key, ConditionExpression: check.ConditionExpression, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		})
	}
	if _, ok := errors.AsType[*types.ConditionalCheckFailedException](err); !ok {
		return cancellationReason{Code: "None"}, err
	}
	r := cancellationReason{Code: "ConditionalCheckFailed", Message: conditionFailed}
	if check.ReturnValuesOnConditionCheckFailure == types.ReturnValuesOnConditionCheckFailureAllOld {
		r.Item = stored
	}
	return r, nil
}

// conditionOf returns an action's condition without its write. For a Put, the result's Key holds the whole item.
func conditionOf(action server.TransactWriteItem) server.ConditionCheck {
	check := func(table, expression *string, key item, names map[string]string, values item,
		onFailure types.ReturnValuesOnConditionCheckFailure,
	) server.ConditionCheck {
		return server.ConditionCheck{
			TableName: table, ConditionExpression: expression, Key: key, ExpressionAttributeNames: names,
			ExpressionAttributeValues: values, ReturnValuesOnConditionCheckFailure: onFailure,
		}
	}
	switch p, u, d := action.Put, action.Update, action.Delete; {
	case p != nil:
		return check(p.TableName, p.ConditionExpression, p.Item, p.ExpressionAttributeNames, p.ExpressionAttributeValues,
			p.ReturnValuesOnConditionCheckFailure)
	case u != nil:
		return check(u.TableName, u.ConditionExpression, u.Key, u.ExpressionAttributeNames, u.ExpressionAttributeValues,
			u.ReturnValuesOnConditionCheckFailure)
	case d != nil:
		return check(d.TableName, d.ConditionExpression, d.Key, d.ExpressionAttributeNames, d.ExpressionAttributeValues,
			d.ReturnValuesOnConditionCheckFailure)
	case action.ConditionCheck != nil:
		return *action.ConditionCheck
	}
	return server.ConditionCheck{}
}

var placeholder = regexp.MustCompile(`[#:]\w+`)

func placeholdersUsedBy[V any](expression string, placeholders map[string]V) map[string]V {
	used, kept := placeholder.FindAllString(expression, -1), maps.Clone(placeholders)
	maps.DeleteFunc(kept, func(name string, _ V) bool { return !slices.Contains(used, name) })
	return kept
}
