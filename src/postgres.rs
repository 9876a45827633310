//! The history in PostgreSQL, which holds it for good and for many clusters.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{Connection, PgConnection};

use crate::history::{Filter, Stored};
use crate::model::text::{printable, shorten};
use crate::settings;

/// The schema's version is the number of these that have run. One that is released never changes.
const MIGRATIONS: [&str; 1] = [include_str!("postgres/1.sql")];
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const DEADLINE: Duration = Duration::from_secs(60);

const STORE: &str = "
    INSERT INTO driftwarden_history AS known
    SELECT DISTINCT ON (cluster, id) cluster, id, revision, time, since, kind, namespace, name, exposed, entry
    FROM jsonb_array_elements($1::jsonb) AS entry, jsonb_to_record(entry) AS columns (
        cluster text, id text, revision integer, time timestamptz, since timestamptz,
        kind text, namespace text, name text, exposed boolean)
    ORDER BY cluster, id, revision DESC
    ON CONFLICT (cluster, id) DO UPDATE
    SET revision = excluded.revision, time = excluded.time, since = excluded.since, exposed = excluded.exposed,
        entry = excluded.entry
    WHERE known.revision < excluded.revision OR known.time < excluded.time";

const READ: &str = "
    SELECT entry::text FROM driftwarden_history
    WHERE ($1::text IS NULL OR cluster = $1) AND ($2::text IS NULL OR namespace = $2)
        AND ($3::text IS NULL OR (kind = $3 AND name = $4))
        AND ($5::text IS NULL OR time >= $5::timestamptz) AND ($6::text IS NULL OR since <= $6::timestamptz)
        AND (exposed OR NOT $10)
        AND EXISTS (
            SELECT FROM jsonb_array_elements(entry -> 'fields') AS field
            WHERE ($7::text IS NULL OR field -> 'users' ? $7) AND ($8::text IS NULL OR field ->> 'actor' = $8)
                AND ($9::text IS NULL OR field ->> 'path' = $9
                    OR starts_with(field ->> 'path', $9 || '.') OR starts_with(field ->> 'path', $9 || '['))
                AND ((field ->> 'exposes')::boolean OR NOT $10))
    ORDER BY time DESC LIMIT $11";

const START: &str = "
    SELECT to_json(time) #>> '{}' FROM driftwarden_history
    WHERE ($1::text IS NULL OR cluster = $1) AND ($2::text IS NULL OR namespace = $2)
    ORDER BY time LIMIT 1";

/// It is safe to print, and never holds the URL.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self(shorten(&printable(&error.to_string()), 500).into_owned())
    }
}

/// After an error the connection may be in the middle of a statement, so it is not used again.
async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, sqlx::Error>>) -> Result<T, Error> {
    let silence = |_| Error(format!("the database has been silent for {} s", limit.as_secs()));
    Ok(tokio::time::timeout(limit, work).await.map_err(silence)??)
}

pub struct Database(PgConnection);

impl Database {
    pub async fn connect(url_file: &Path) -> Result<Self, Error> {
        if url_file.to_string_lossy().contains("://") {
            return Err(Error("name a file that holds the URL, and not the URL itself".to_owned()));
        }
        let url = settings::read(url_file).map_err(|error| Error(error.to_string()))?;
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| url.trim().starts_with(scheme));
        let mut options = url.trim().parse::<PgConnectOptions>().ok().filter(|_| is_url).ok_or_else(|| {
            Error(format!(
                "{} holds no URL like postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full",
                url_file.display()
            ))
        })?;
        // libpq checks the certificate in this case, and the driver would not.
        if matches!(options.get_ssl_mode(), PgSslMode::Require) && url.contains("sslrootcert=") {
            options = options.ssl_mode(PgSslMode::VerifyCa);
        }
        within(CONNECT_DEADLINE, PgConnection::connect_with(&options.application_name("driftwarden"))).await.map(Self)
    }

    /// How many migrations have run. It fails for the schema of a later release.
    pub async fn version(&mut self) -> Result<usize, Error> {
        let version = within(DEADLINE, version_of(&mut self.0)).await?;
        if version > MIGRATIONS.len() {
            return Err(Error(format!("its schema has version {version}, which needs a later release")));
        }
        Ok(version)
    }

    /// A schema that is up to date needs no right to create anything.
    pub async fn migrate(&mut self) -> Result<(), Error> {
        if self.version().await? == MIGRATIONS.len() {
            return Ok(());
        }
        let work = async {
            let mut transaction = self.0.begin().await?;
            // The daemons of several clusters may start at once.
            sqlx::query("SELECT pg_advisory_xact_lock(hashtext('driftwarden_schema'))")
                .execute(&mut *transaction)
                .await?;
            sqlx::query("CREATE TABLE IF NOT EXISTS driftwarden_schema (version integer PRIMARY KEY)")
                .execute(&mut *transaction)
                .await?;
            let done = version_of(&mut transaction).await?;
            for (version, migration) in (1..).zip(MIGRATIONS).skip(done) {
                sqlx::Executor::execute(&mut *transaction, migration).await?;
                sqlx::query("INSERT INTO driftwarden_schema VALUES ($1)")
                    .bind::<i32>(version)
                    .execute(&mut *transaction)
                    .await?;
            }
            transaction.commit().await
        };
        within(DEADLINE, work).await
    }

    /// An entry that is there already is replaced only by a later revision, or by one with a later time: revisions
    /// start again where the cluster has not kept the entry.
    pub async fn store(&mut self, entries: &[Stored]) -> Result<(), Error> {
        let rows = entries.iter().filter(|stored| is_storable(stored)).cloned().map(Stored::without_free_text);
        let json = serde_json::json!(Vec::from_iter(rows)).to_string();
        within(DEADLINE, sqlx::query(STORE).bind(json).execute(&mut self.0)).await.map(drop)
    }

    pub async fn delete_before(&mut self, cluster: &str, time: Timestamp) -> Result<(), Error> {
        let delete = sqlx::query("DELETE FROM driftwarden_history WHERE cluster = $1 AND time < $2::timestamptz");
        within(DEADLINE, delete.bind(cluster).bind(time.to_string()).execute(&mut self.0)).await.map(drop)
    }

    /// The latest `limit` entries that match, or why each cannot be read.
    pub async fn read(&mut self, filter: &Filter, limit: usize) -> Result<Vec<Result<Stored, String>>, Error> {
        let Filter { cluster, namespace, object, since, until, user, actor, field, exposed } = filter;
        let (kind, name) = object.clone().unzip();
        let [since, until] = [since, until].map(|time| time.map(|time| time.to_string()));
        let query = sqlx::query_scalar::<_, String>(READ).bind(cluster).bind(namespace).bind(kind).bind(name);
        let query = query.bind(since).bind(until).bind(user).bind(actor).bind(field).bind(exposed);
        let rows =
            within(DEADLINE, query.bind(i64::try_from(limit).unwrap_or(i64::MAX)).fetch_all(&mut self.0)).await?;
        let read = |row: &String| Stored::read(serde_json::from_str(row).map_err(|error| error.to_string())?);
        Ok(rows.iter().map(read).collect())
    }

    /// The time of the oldest entry of the filter's cluster and namespace.
    pub async fn start(&mut self, filter: &Filter) -> Result<Option<Timestamp>, Error> {
        let query = sqlx::query_scalar::<_, String>(START).bind(&filter.cluster).bind(&filter.namespace);
        Ok(within(DEADLINE, query.fetch_optional(&mut self.0)).await?.and_then(|time| time.parse().ok()))
    }
}

async fn version_of(connection: &mut PgConnection) -> Result<usize, sqlx::Error> {
    let exists: bool =
        sqlx::query_scalar("SELECT to_regclass('driftwarden_schema') IS NOT NULL").fetch_one(&mut *connection).await?;
    if !exists {
        return Ok(0);
    }
    let version: i32 =
        sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM driftwarden_schema").fetch_one(connection).await?;
    Ok(version.unsigned_abs() as usize)
}

/// An entry that was put into the cluster by hand must not fail the statement, and so stop all others.
fn is_storable(stored: &Stored) -> bool {
    i32::try_from(stored.revision).is_ok()
        && stored.entry.time.min(stored.entry.since) >= Timestamp::UNIX_EPOCH
        && !has_nul(&serde_json::json!(stored))
}

fn has_nul(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::String(text) => text.contains('\0'),
        serde_json::Value::Array(items) => items.iter().any(has_nul),
        serde_json::Value::Object(members) => members.iter().any(|(key, value)| key.contains('\0') || has_nul(value)),
        _ => false,
    }
}
