//! Writes `Baseline` and `Drift` objects.

use super::api::{Api, WithMetadata};
use super::collection;
use super::error::Error;
use crate::model::Metadata;
use crate::records::{self, RecordWrite, WriteResult};

/// Writes or deletes a record.
pub async fn store(api: &Api, write: &RecordWrite) -> Result<WriteResult, Error> {
    let (collection, name) = (collection::records(write.kind, Some(&write.namespace)), records::name(&write.key));
    let Some(object) = &write.object else {
        return match api.delete(&collection, &name).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(WriteResult::Deleted),
        };
    };
    let stored: WithMetadata<Metadata> = if write.exists {
        api.replace(&collection, &name, object).await?
    } else {
        api.create(&collection, object).await?
    };
    Ok(WriteResult::Written(stored.metadata.resource_version.parse().map_err(|error| Error::transport(&error))?))
}
