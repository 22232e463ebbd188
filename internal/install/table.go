package install

// Table is the DynamoDB table. Both keys are strings. It is billed on demand, and encrypted with AWS's managed KMS key.
type Table struct {
	Name                string `json:"name"`
	PartitionKey        string `json:"partition_key"`
	SortKey             string `json:"sort_key"`
	TTLAttribute        string `json:"ttl_attribute"`
	PointInTimeRecovery bool   `json:"point_in_time_recovery"`
	DeletionProtection  bool   `json:"deletion_protection"`
}
