package dynamodb

import (
	"context"
	"errors"
	"maps"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/truora/minidyn/server"
)

const conditionFailed = "The conditional request failed"

type writeOutput struct {
	Attributes item `json:",omitempty"`
}

// putItem returns the old item if ReturnValues asks for it. minidyn always returns the new item.
func (db *embedded) putItem(ctx context.Context, in *server.PutItemInput) (writeOutput, error) {
	old, _ := db.storedItem(ctx, in.TableName, in.Item) // PutItem gives the better error for a bad key or table
	if _, err := db.engine.PutItem(ctx, in); err != nil {
		return writeOutput{}, withOldItem(err, old, in.ReturnValuesOnConditionCheckFailure)
	}
	if in.ReturnValues == types.ReturnValueAllOld {
		return writeOutput{old}, nil
	}
	return writeOutput{}, nil
}

func (db *embedded) updateItem(ctx context.Context, in *server.UpdateItemInput) (writeOutput, error) {
	if len(in.AttributeUpdates) > 0 {
		return writeOutput{}, db.updateAttributes(ctx, in)
	}
	out, err := db.engine.UpdateItem(ctx, in)
	if err != nil {
		old, _ := db.storedItem(ctx, in.TableName, in.Key) // the old item matters only if the key was valid
		return writeOutput{}, withOldItem(err, old, in.ReturnValuesOnConditionCheckFailure)
	}
	removed, err := db.finishRemove(ctx, &server.Update{
		TableName: in.TableName, Key: in.Key, UpdateExpression: in.UpdateExpression, ExpressionAttributeNames: in.ExpressionAttributeNames,
	})
	returned := item{}
	maps.Copy(returned, out.Attributes)
	if in.ReturnValues == types.ReturnValueAllOld || in.ReturnValues == types.ReturnValueUpdatedOld {
		maps.Copy(returned, removed)
	} else {
		maps.DeleteFunc(returned, func(name string, _ *server.AttributeValue) bool { return removed[name] != nil })
	}
	return writeOutput{returned}, err
}

// updateAttributes serves UpdateItem's legacy AttributeUpdates parameter, which minidyn lacks and Terraform's
// aws_dynamodb_table_item sends.
func (db *embedded) updateAttributes(ctx context.Context, in *server.UpdateItemInput) error {
	stored, err := db.storedItem(ctx, in.TableName, in.Key)
	if err != nil {
		return err
	}
	updated := item{}
	maps.Copy(updated, stored)
	maps.Copy(updated, in.Key)
	for name, update := range in.AttributeUpdates {
		switch {
		case update.Action == types.AttributeActionPut || update.Action == "":
			updated[name] = update.Value
		case update.Action == types.AttributeActionDelete && update.Value == nil:
			delete(updated, name)
		default:
			return errors.New("the simulator's AttributeUpdates can only put or delete a whole attribute")
		}
	}
	_, err = db.engine.PutItem(ctx, &server.PutItemInput{TableName: in.TableName, Item: updated})
	return err
}

func (db *embedded) deleteItem(ctx context.Context, in *server.DeleteItemInput) (writeOutput, error) {
	out, err := db.engine.DeleteItem(ctx, in)
	if err != nil {
		old, _ := db.storedItem(ctx, in.TableName, in.Key) // the old item matters only if the key was valid
		return writeOutput{}, withOldItem(err, old, in.ReturnValuesOnConditionCheckFailure)
	}
	return writeOutput{out.Attributes}, nil
}

// withOldItem adds the stored item to a ConditionalCheckFailedException, if the request asked for it.
func withOldItem(err error, old item, asked types.ReturnValuesOnConditionCheckFailure) error {
	if _, ok := errors.AsType[*types.ConditionalCheckFailedException](err); !ok {
		return err
	}
	f := &errorBody{Type: "ConditionalCheckFailedException", Message: conditionFailed}
	if asked == types.ReturnValuesOnConditionCheckFailureAllOld {
		f.Item = old
	}
	return f
}
