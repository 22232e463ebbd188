package dynamodb

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/truora/minidyn/server"
)

type tableOutput struct{ Table *types.TableDescription }

// describeTable adds the table's ARN, status and settings to minidyn's reply.
func (db *embedded) describeTable(ctx context.Context, in *server.DescribeTableInput) (tableOutput, error) {
	out, err := db.engine.DescribeTable(ctx, in)
	if err != nil {
		return tableOutput{}, err
	}
	table, ok := out.Table.(*types.TableDescription)
	if !ok {
		return tableOutput{}, errors.New("minidyn describes tables with a type that the simulator doesn't know")
	}
	s := db.settings[*in.TableName]
	table.TableArn = new(db.cloud.ARN("dynamodb", "table/"+*in.TableName))
	table.TableStatus, table.DeletionProtectionEnabled = types.TableStatusActive, new(s.deletionProtection)
	if s.encrypted {
		table.SSEDescription = &types.SSEDescription{Status: types.SSEStatusEnabled, SSEType: types.SSETypeKms}
	}
	return tableOutput{table}, nil
}

// primaryKey returns the attributes of an item that make up the table's primary key.
func (db *embedded) primaryKey(ctx context.Context, table *string, from item) (item, error) {
	out, err := db.describeTable(ctx, &server.DescribeTableInput{TableName: table})
	if err != nil {
		return nil, err
	}
	key := item{}
	for _, part := range out.Table.KeySchema {
		if attribute := from[*part.AttributeName]; attribute != nil {
			key[*part.AttributeName] = attribute
		}
	}
	return key, nil
}

// storedItem returns the table's item that has the same primary key as the given item. It is empty if there is none.
func (db *embedded) storedItem(ctx context.Context, table *string, like item) (item, error) {
	key, err := db.primaryKey(ctx, table, like)
	if err != nil {
		return nil, err
	}
	out, err := db.getItem(ctx, &server.GetItemInput{TableName: table, Key: key})
	return out.Item, err
}

type itemOutput struct {
	Item item `json:",omitempty"`
}

func (db *embedded) getItem(ctx context.Context, in *server.GetItemInput) (itemOutput, error) {
	out, err := db.engine.GetItem(ctx, in)
	if err != nil {
		return itemOutput{}, err
	}
	return itemOutput{out.Item}, nil
}

type batchGetOutput struct {
	Responses       map[string][]item
	UnprocessedKeys struct{}
}

func (db *embedded) batchGetItem(ctx context.Context, in *server.BatchGetItemInput) (batchGetOutput, error) {
	out, err := db.engine.BatchGetItem(ctx, in)
	if err != nil {
		return batchGetOutput{}, err
	}
	responses := map[string][]item{}
	for table, found := range out.Responses {
		responses[table] = items(found)
	}
	return batchGetOutput{Responses: responses}, nil
}

type transactGetOutput struct{ Responses []itemOutput }

func (db *embedded) transactGetItems(ctx context.Context, in *server.TransactGetItemsInput) (result transactGetOutput, err error) {
	out, err := db.engine.TransactGetItems(ctx, in)
	if err != nil {
		return result, err
	}
	for _, response := range out.Responses {
		result.Responses = append(result.Responses, itemOutput{response.Item})
	}
	return result, nil
}

type pageOutput struct {
	Items            []item
	Count            int32
	LastEvaluatedKey item `json:",omitempty"`
}

func (db *embedded) query(ctx context.Context, in *server.QueryInput) (page pageOutput, err error) {
	err = db.readFrom(ctx, in.TableName, in.ExclusiveStartKey, func() error {
		out, err := db.engine.Query(ctx, in)
		if err == nil {
			if n := pageLength(out.Items); n < len(out.Items) {
				in.Limit = new(int32(n))
				out, err = db.engine.Query(ctx, in)
			}
		}
		if err == nil {
			page = pageOutput{items(out.Items), out.Count, out.LastEvaluatedKey}
		}
		return err
	})
	return page, err
}

// pageLength returns how many of the items fit in one page. A page ends with the item that takes it to 1 MB.
func pageLength(all []map[string]*server.AttributeValue) int {
	total := 0
	for i, attributes := range all {
		if total += size(attributes); total >= 1<<20 {
			return i + 1
		}
	}
	return len(all)
}

func (db *embedded) scan(ctx context.Context, in *server.ScanInput) (page pageOutput, err error) {
	err = db.readFrom(ctx, in.TableName, in.ExclusiveStartKey, func() error {
		out, err := db.engine.Scan(ctx, in)
		if err == nil {
			page = pageOutput{items(out.Items), out.Count, out.LastEvaluatedKey}
		}
		return err
	})
	return page, err
}

// readFrom runs a Query or Scan that may have an ExclusiveStartKey. minidyn returns nothing if the item with that key
// was deleted, so a placeholder item is stored for the duration of the read.
func (db *embedded) readFrom(ctx context.Context, table *string, start item, read func() error) error {
	if len(start) == 0 {
		return read()
	}
	found, err := db.storedItem(ctx, table, start)
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return read()
	}
	key, err := db.primaryKey(ctx, table, start)
	if err != nil {
		return err
	}
	if _, err := db.engine.PutItem(ctx, &server.PutItemInput{TableName: table, Item: start}); err != nil {
		return err
	}
	readErr := read()
	_, err = db.engine.DeleteItem(ctx, &server.DeleteItemInput{TableName: table, Key: key})
	return errors.Join(readErr, err)
}
