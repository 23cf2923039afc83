openapi: 3.0.3
info:
  title: Gamay
  version: "1"
  description: |
    Apache Pinot's controller and broker API, as Gamay serves it. Every node takes every route.

    x-access names the role that a route needs once auth is on. A route that needs it "on any table" also
    needs it on each table that the request names, and lists only the tables that the caller may read.
    "limited read" is read, also where the user's entry for the table has a filter or hidden columns.
security:
  - basic: []
  - bearer: []
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: bearer}
  parameters:
    table: &table
      {name: table, in: path, required: true, schema: {type: string},
       description: "A name such as orders, or orders_OFFLINE for one half"}
    segment: &segment
      {name: segment, in: path, required: true, schema: {type: string},
       description: A segment's name}
    job: &job
      {name: job, in: path, required: true, schema: {type: string},
       description: The id from the reply that started the job}
    id: &id
      {name: id, in: path, required: true, schema: {type: string},
       description: A query's id}
    instance: &instance
      {name: instance, in: path, required: true, schema: {type: string},
       description: A node's name}
    tenant: &tenant
      {name: tenant, in: path, required: true, schema: {type: string},
       description: DefaultTenant}
    consoleFile: &consoleFile
      {name: file, in: path, required: true, schema: {type: string},
       description: A script or style sheet}
    profile: &profile
      {name: profile, in: path, required: true, schema: {type: string},
       description: "profile for the CPU, or heap, allocs, goroutine"}
    operation: &operation
      {name: operation, in: path, required: true, schema: {type: string},
       description: What is asked}
    type: &type
      {name: type, in: query, schema: {type: string, enum: [OFFLINE, REALTIME]},
       description: One half of the table}
    tableType: &tableType
      {name: tableType, in: query, schema: {type: string, enum: [OFFLINE, REALTIME]},
       description: The same as type}
    sql: &sql
      {name: sql, in: query, required: true, schema: {type: string},
       description: The query}
    parameters: &parameters
      {name: parameters, in: query, schema: {type: string},
       description: "The values of placeholders, as JSON: an array for ? and $1, or an object for :name"}
    queryOptions: &queryOptions
      {name: queryOptions, in: query, schema: {type: string},
       description: Options as key=value;key=value}
    trace: &trace
      {name: trace, in: query, schema: {type: boolean, default: false},
       description: Add time and rows per operator}
    format: &format
      {name: format, in: query, schema: {type: string, enum: [json, csv, jsonl, arrow]},
       description: "How to encode the rows. The default is what the header Accept prefers, or else json"}
    lossless: &lossless
      {name: lossless, in: query, schema: {type: boolean, default: false},
       description: "In JSON, add columnExactTypes and the dialect, and give times with their offset"}
    rawCsv: &rawCsv
      {name: rawCsv, in: query, schema: {type: boolean},
       description: "Put no apostrophe before formulas. The default is true, except for a browser's download"}
    getCursor: &getCursor
      {name: getCursor, in: query, schema: {type: boolean, default: false},
       description: "Keep the answer, and give its first page"}
    numRows: &numRows
      {name: numRows, in: query, schema: {type: integer, default: 10000},
       description: The rows of a cursor's page}
    offset: &offset
      {name: offset, in: query, schema: {type: integer, default: 0},
       description: The rows before the page}
    verbose: &verbose
      {name: verbose, in: query, schema: {type: boolean},
       description: "Give details. The default is true for sizes, and false for queries"}
    client: &client
      {name: client, in: query, schema: {type: boolean, default: false},
       description: Take the id for a clientQueryId}
    seconds: &seconds
      {name: seconds, in: query, schema: {type: integer, default: 30},
       description: Length of a CPU profile}
    debug: &debug
      {name: debug, in: query, schema: {type: integer, default: 0},
       description: Above 0 gives text}
    override: &override
      {name: override, in: query, schema: {type: boolean, default: true},
       description: Replace a schema of the same name}
    force: &force
      {name: force, in: query, schema: {type: boolean, default: false},
       description: Allow an incompatible change to tables without segments}
    reload: &reload
      {name: reload, in: query, schema: {type: boolean, default: false},
       description: Then rebuild every segment}
    retention: &retention
      {name: retention, in: query, schema: {type: string},
       description: "How long the files stay recoverable, such as 0d or 12h"}
    columns: &columns
      {name: columns, in: query, schema: {type: string},
       description: "Columns to describe, or * for all"}
    Idempotency-Key: &Idempotency-Key
      {name: Idempotency-Key, in: header, schema: {type: string},
       description: A repeat with the same key adds no rows}
    idempotencyKey: &idempotencyKey
      {name: idempotencyKey, in: query, schema: {type: string},
       description: The same as the header Idempotency-Key}
    maxErrors: &maxErrors
      {name: maxErrors, in: query, schema: {type: integer, default: 0},
       description: "How many bad rows are left out before the request is refused, or -1 for any number"}
    await: &await
      {name: await, in: query, schema: {type: boolean, default: false},
       description: Whether the reply waits until queries see the rows}
    atomic: &atomic
      {name: atomic, in: query, schema: {type: boolean, default: false},
       description: Whether a push table shows all of the rows at once}
    tableNameWithType: &tableNameWithType
      {name: tableNameWithType, in: query, required: true, schema: {type: string},
       description: A name such as orders_OFFLINE}
    tableName: &tableName
      {name: tableName, in: query, required: true, schema: {type: string},
       description: The table's name}
    batchConfigMapStr: &batchConfigMapStr
      {name: batchConfigMapStr, in: query, schema: {type: string},
       description: "How to read the file, as JSON with keys such as inputFormat"}
    fileName: &fileName
      {name: fileName, in: query, schema: {type: string},
       description: The name of a file that is sent as the bare body}
    sourceURIStr: &sourceURIStr
      {name: sourceURIStr, in: query, required: true, schema: {type: string},
       description: "A path, or a file, http or https URL"}
    segmentLineageEntryId: &segmentLineageEntryId
      {name: segmentLineageEntryId, in: query, schema: {type: string},
       description: The id that startReplaceSegments gave}
    segmentName: &segmentName
      {name: segmentName, in: query, schema: {type: string},
       description: "By default the file's name, without .gamay"}
    allowRefresh: &allowRefresh
      {name: allowRefresh, in: query, schema: {type: boolean, default: true},
       description: Replace a segment of the same name}
    restOf: &restOf
      {name: restOf, in: query, schema: {type: string},
       description: "The replaced segment whose remaining rows this one keeps. In a hybrid table it relates to the stream as that did."}
    mergeable: &mergeable
      {name: mergeable, in: query, schema: {type: boolean, default: false},
       description: "The name will not be uploaded again, so the segment may be merged with others"}
    UPLOAD_TYPE: &UPLOAD_TYPE
      {name: UPLOAD_TYPE, in: header, schema: {type: string, enum: [SEGMENT, URI]},
       description: URI needs a server-wide admin}
    DOWNLOAD_URI: &DOWNLOAD_URI
      {name: DOWNLOAD_URI, in: header, schema: {type: string},
       description: "Where to fetch the file, within --allow-source"}
    startTimestamp: &startTimestamp
      {name: startTimestamp, in: query, schema: {type: integer, format: int64},
       description: "Milliseconds since 1970, included"}
    endTimestamp: &endTimestamp
      {name: endTimestamp, in: query, schema: {type: integer, format: int64},
       description: "Milliseconds since 1970, excluded"}
    excludeOverlapping: &excludeOverlapping
      {name: excludeOverlapping, in: query, schema: {type: boolean},
       description: Leave out segments that reach outside the range. The default is true only when deleting}
    excludeReplacedSegments: &excludeReplacedSegments
      {name: excludeReplacedSegments, in: query, schema: {type: boolean, default: false},
       description: Leave out segments that a replacement hides}
    segments: &segments
      {name: segments, in: query, schema: {type: string},
       description: "Names, joined by commas or repeated"}
    forceCleanup: &forceCleanup
      {name: forceCleanup, in: query, schema: {type: boolean, default: false},
       description: Revert unfinished replacements that are in the way}
    ignoreDeletes: &ignoreDeletes
      {name: ignoreDeletes, in: query, schema: {type: boolean, default: false},
       description: Bring the rows back even if a DELETE has run since they were hidden}
    forceDownload: &forceDownload
      {name: forceDownload, in: query, schema: {type: boolean, default: false},
       description: Start from the committed file}
    comment: &comment
      {name: comment, in: query, schema: {type: string},
       description: Why}
    consumeFrom: &consumeFrom
      {name: consumeFrom, in: query, schema: {type: string, enum: [lastConsumed, smallest, largest]},
       description: Where to go on}
    keysUnmoved: &keysUnmoved
      {name: keysUnmoved, in: query, schema: {type: boolean, default: false},
       description: Go on with a keyed table whose stream has gained partitions}
    partitions: &partitions
      {name: partitions, in: query, schema: {type: string},
       description: "Numbers, joined by commas"}
    mode: &mode
      {name: mode, in: query, schema: {type: string, enum: [pinned, formula, gapless], default: pinned},
       description: How the boundary moves}
    tables: &tables
      {name: tables, in: query, schema: {type: string},
       description: Only these tables}
    state: &state
      {name: state, in: query, required: true, schema: {type: string, enum: [enable, drain, disable]},
       description: disable is the same as drain}
    probe: &probe
      {name: probe, in: query, schema: {type: boolean, default: false},
       description: "Call the node, and say whether it is responding"}
    dryRun: &dryRun
      {name: dryRun, in: query, schema: {type: boolean, default: false},
       description: Only show the assignment}
    taskname: &taskname
      {name: taskname, in: query, required: true, schema: {type: string},
       description: The task's name}
  requestBodies:
    Query: &sendQuery
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [sql]
            properties: {sql: {type: string}, parameters: {oneOf: [{type: array, items: {}}, {type: object}]},
                         queryOptions: {type: string}, trace: {type: boolean}}
    Document: &sendDocument
      required: true
      description: A schema or a table config in Pinot's JSON
      content:
        application/json: {schema: {type: object}}
        multipart/form-data: &form {schema: {type: object, properties: {file: {type: string, format: binary}}}}
    Bundle: &sendBundle
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [tableName, schema]
            properties: {tableName: {type: string}, schema: {type: object}, offline: {type: object}, realtime: {type: object}}
    Replacement: &sendReplacement
      required: true
      content:
        application/json:
          schema:
            type: object
            properties: {segmentsFrom: &names {type: array, items: {type: string}}, segmentsTo: *names}
    Lines: &sendLines
      required: true
      content:
        application/x-ndjson: {schema: {type: string}}
    File: &sendFile
      content:
        multipart/form-data: *form
        application/octet-stream: &bytes {schema: {type: string, format: binary}}
  responses:
    Error: &error
      description: The request was refused, or failed
      content:
        application/json:
          schema: {type: object, properties: {code: {type: integer}, error: {type: string}}}
  x-replies:
    - &Text {"200": {description: Text, content: {text/plain: {schema: {type: string}}}}, default: *error}
    - &File {"200": {description: A file, content: {application/octet-stream: *bytes}}, default: *error}
    - &Object {"200": {description: An object, content: {application/json: {schema: {type: object}}}}, default: *error}
    - &Names {"200": {description: Names, content: {application/json: {schema: *names}}}, default: *error}
    - &List
      "200": {description: A list, content: {application/json: {schema: {type: array, items: {type: object}}}}}
      default: *error
    - &Status
      "200":
        description: Done
        content:
          application/json:
            schema:
              type: object
              properties:
                status: {type: string}
      default: *error
    - &Stored
      "200":
        description: Stored
        content:
          application/json:
            schema:
              type: object
              properties:
                status: {type: string}
                unrecognizedProperties: {type: object, description: The keys that have no effect}
                warnings: *names
      default: *error
    - &Ingested
      "200":
        description: The rows can be queried
        content:
          application/json:
            schema:
              type: object
              properties:
                status: {type: string}
                segments: *names
      default: *error
    - &Pushed
      "200":
        description: The rows are on disk
        content:
          application/json:
            schema:
              type: object
              properties:
                rows: {type: integer}
                duplicate: {type: boolean}
                pending: {type: boolean, description: "With await, that queries may not see the rows yet"}
                rejectedRows: {type: integer}
                rejected:
                  type: array
                  description: The first 1,000 rows that were left out
                  items:
                    type: object
                    properties:
                      line: {type: integer}
                      row: {type: integer}
                      column: {type: string}
                      value: {type: string}
                      reason: {type: string}
      default: *error
    - &Answer
      "200":
        description: >-
          The answer. In JSON, one that failed or is incomplete also has status 200, and lists exceptions.
          In other formats it has an error status, or else its transfer is broken off
        content:
          text/csv: {schema: {type: string}}
          application/x-ndjson: {schema: {type: string}}
          application/vnd.apache.arrow.stream: *bytes
          application/json:
            schema:
              type: object
              properties:
                resultTable:
                  type: object
                  properties:
                    dataSchema: {type: object, properties: {columnNames: *names, columnDataTypes: *names}}
                    rows: {type: array, items: {type: array, items: {}}}
                exceptions:
                  type: array
                  items:
                    type: object
                    properties: {errorCode: {type: integer}, message: {type: string}, line: {type: integer}, column: {type: integer}}
                warnings: *names
                columnRoles: *names
                partialResult: {type: boolean}
                timeUsedMs: {type: integer}
                numDocsScanned: {type: integer}
                numServersQueried: {type: integer}
                numServersResponded: {type: integer}
      default: *error
paths:
  /:
    get:
      tags: [Node]
      summary: The web console
      x-access: anyone
      security: []
      responses: *File
  /console/{file}:
    parameters: [*consoleFile]
    get:
      tags: [Node]
      summary: A file of the console
      x-access: anyone
      security: []
      responses: *File
  /console/vendor/{file}:
    parameters: [*consoleFile]
    get:
      tags: [Node]
      summary: A library of the console
      x-access: anyone
      security: []
      responses: *File
  /health:
    get:
      tags: [Node]
      summary: Whether the node answers queries
      x-access: anyone
      security: []
      responses: *Text
  /version:
    get:
      tags: [Node]
      summary: "The node's release, under the key gamay and under the one that Metabase's driver reads"
      x-access: limited read on any table
      responses: *Object
  /metrics:
    get:
      tags: [Node]
      summary: Metrics in Prometheus's text format
      x-access: read server-wide
      responses: *Text
  /openapi.yaml:
    get:
      tags: [Node]
      summary: This file
      x-access: limited read on any table
      responses: *Text
  /debug/pprof/{profile}:
    parameters: [*profile]
    get:
      tags: [Node]
      summary: "A Go profile, on a server started with --pprof"
      x-access: admin server-wide
      parameters: [*seconds, *debug]
      responses: *File
  /node/{operation}:
    parameters: [*operation]
    post:
      tags: [Node]
      summary: The protocol between nodes. Not for clients
      x-access: node
      security: []
      requestBody: *sendFile
      responses: *File
  /query/sql:
    post:
      tags: [Queries]
      summary: Run a query
      x-access: limited read on any table
      parameters: [*format, *lossless, *rawCsv, *getCursor, *numRows]
      requestBody: *sendQuery
      responses: *Answer
    get:
      tags: [Queries]
      summary: Run a query
      x-access: limited read on any table
      parameters: [*sql, *parameters, *queryOptions, *trace, *format, *lossless, *rawCsv, *getCursor, *numRows]
      responses: *Answer
  /sql:
    post:
      tags: [Queries]
      summary: Run a query. A malformed body gets status 200 and error code 100
      x-access: limited read on any table
      parameters: [*format, *lossless, *rawCsv, *getCursor, *numRows]
      requestBody: *sendQuery
      responses: *Answer
    get:
      tags: [Queries]
      summary: Run a query
      x-access: limited read on any table
      parameters: [*sql, *parameters, *queryOptions, *trace, *format, *lossless, *rawCsv, *getCursor, *numRows]
      responses: *Answer
  /query:
    post:
      tags: [Queries]
      summary: "Run a query, as Pinot's multi-stage engine would under dialect=pinot"
      x-access: limited read on any table
      parameters: [*format, *lossless, *rawCsv, *getCursor, *numRows]
      requestBody: *sendQuery
      responses: *Answer
    get:
      tags: [Queries]
      summary: "Run a query, as Pinot's multi-stage engine would under dialect=pinot"
      x-access: limited read on any table
      parameters: [*sql, *parameters, *queryOptions, *trace, *format, *lossless, *rawCsv, *getCursor, *numRows]
      responses: *Answer
  /validateMultiStageQuery:
    post:
      tags: [Queries]
      summary: "Check a query as /query would, without running it"
      x-access: limited read on any table
      requestBody: *sendQuery
      responses: *List
  /queries:
    get:
      tags: [Queries]
      summary: "This broker's running queries by id, or with verbose as a list with callers"
      x-access: limited read on any table
      parameters: [*verbose]
      responses: *Object
  /queries/slow:
    get:
      tags: [Queries]
      summary: "This broker's latest slow queries, with rows scanned and the error"
      x-access: limited read on any table
      responses: *List
  /query/{id}:
    parameters: [*id]
    delete:
      tags: [Queries]
      summary: Cancel a running query
      x-access: limited read on any table
      parameters: [*client]
      responses: *Status
  /clientQuery/{id}:
    parameters: [*id]
    delete:
      tags: [Queries]
      summary: Cancel the running queries that have this clientQueryId
      x-access: limited read on any table
      responses: *Status
  /responseStore:
    get:
      tags: [Queries]
      summary: The caller's cursors on this broker
      x-access: limited read on any table
      responses: *List
  /responseStore/{id}:
    parameters: [*id]
    get:
      tags: [Queries]
      summary: "The reply to one of the caller's cursors, without its rows"
      x-access: limited read on any table
      responses: *Answer
    delete:
      tags: [Queries]
      summary: Delete one of the caller's cursors
      x-access: limited read on any table
      responses: *Text
  /responseStore/{id}/results:
    parameters: [*id]
    get:
      tags: [Queries]
      summary: A page of one of the caller's cursors
      x-access: limited read on any table
      parameters: [*offset, *numRows, *lossless]
      responses: *Answer
  /debug/routingTable/{table}:
    parameters: [*table]
    get:
      tags: [Queries]
      summary: The segments that each server would be asked for
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /schemas:
    get:
      tags: [Schemas]
      summary: The names of the schemas
      x-access: limited read on any table
      responses: *Names
    post:
      tags: [Schemas]
      summary: Add a schema
      x-access: admin on any table
      parameters: [*override, *force]
      requestBody: *sendDocument
      responses: *Stored
  /schemas/validate:
    post:
      tags: [Schemas]
      summary: "Check a schema, and echo it"
      x-access: admin on any table
      requestBody: *sendDocument
      responses: *Object
  /schemas/{table}:
    parameters: [*table]
    get:
      tags: [Schemas]
      summary: A schema
      x-access: limited read on the table
      responses: *Object
    put:
      tags: [Schemas]
      summary: Replace a schema
      x-access: admin on the table
      parameters: [*reload, *force]
      requestBody: *sendDocument
      responses: *Stored
    delete:
      tags: [Schemas]
      summary: Delete a schema that no table uses
      x-access: admin on the table
      responses: *Status
  /tables:
    get:
      tags: [Tables]
      summary: "The names of the tables, with their types if a type is given"
      x-access: limited read on any table
      parameters: [*type]
      responses: *Object
    post:
      tags: [Tables]
      summary: Add a table whose schema exists
      x-access: admin on any table
      requestBody: *sendDocument
      responses: *Stored
  /tables/validate:
    post:
      tags: [Tables]
      summary: "Check a table config, and echo it"
      x-access: admin on any table
      requestBody: *sendDocument
      responses: *Object
  /tables/{table}:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: "A table's configs by type, with secrets masked"
      x-access: read on the table
      parameters: [*type]
      responses: *Object
    put:
      tags: [Tables]
      summary: Replace a table config
      x-access: admin on the table
      requestBody: *sendDocument
      responses: *Stored
    delete:
      tags: [Tables]
      summary: Drop a table
      x-access: admin on the table
      parameters: [*type, *retention]
      responses: *Status
  /tables/{table}/schema:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: A table's schema
      x-access: limited read on the table
      responses: *Object
  /tables/{table}/size:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: "Bytes on servers, in all and for each segment; with columns, also by column and index"
      x-access: read on the table
      parameters: [*type, *verbose, *columns]
      responses: *Object
  /tables/{table}/tiers:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: "Segments, rows and bytes that lie on servers, and those that lie only in the deep store"
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /tables/{table}/metadata:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: "Segments, rows and bytes of one replica; with columns, also their means over sealed segments"
      x-access: read on the table
      parameters: [*type, *columns]
      responses: *Object
  /tables/{table}/health:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: "The replicas that are stuck or down, with their causes"
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /tables/{table}/idealstate:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: The state that each server should have each segment in
      x-access: read on the table
      parameters: [*tableType]
      responses: *Object
  /tables/{table}/externalview:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: The state that each server has each segment in
      x-access: read on the table
      parameters: [*tableType]
      responses: *Object
  /tableConfigs:
    get:
      tags: [Tables]
      summary: The names of the tables
      x-access: read on any table
      responses: *Names
    post:
      tags: [Tables]
      summary: Add a schema and its table's configs in one step
      x-access: admin on any table
      requestBody: *sendBundle
      responses: *Stored
  /tableConfigs/validate:
    post:
      tags: [Tables]
      summary: "Check a schema and its table's configs, and echo them"
      x-access: admin on any table
      requestBody: *sendBundle
      responses: *Object
  /tableConfigs/{table}:
    parameters: [*table]
    get:
      tags: [Tables]
      summary: A table's schema and configs
      x-access: read on the table
      responses: *Object
    put:
      tags: [Tables]
      summary: Replace a table's schema and configs in one step
      x-access: admin on the table
      parameters: [*reload]
      requestBody: *sendBundle
      responses: *Stored
    delete:
      tags: [Tables]
      summary: "Drop both halves of a table, and its schema"
      x-access: admin on the table
      responses: *Status
  /ingest/{table}:
    parameters: [*table]
    post:
      tags: [Ingestion]
      summary: Check JSON lines, or an array of objects, and add them to a push or Kafka table. The reply comes once they are durable
      x-access: ingest on the table
      parameters: [*Idempotency-Key, *idempotencyKey, *maxErrors, *await, *atomic]
      requestBody: *sendLines
      responses: *Pushed
  /tables/{table}/replaceRange:
    parameters: [*table]
    post:
      tags: [Ingestion]
      summary: "Replace the streamed rows of a time range: by JSON lines in a table with keys, and otherwise by ending a replacement"
      x-access: admin on the table
      parameters: [*startTimestamp, *endTimestamp, *segmentLineageEntryId]
      requestBody:
        content:
          application/x-ndjson: {schema: {type: string}}
      responses: *Object
  /ingestFromFile:
    post:
      tags: [Ingestion]
      summary: "Load a file into an offline table, all or nothing"
      x-access: ingest on any table
      parameters: [*tableNameWithType, *batchConfigMapStr, *fileName, *segmentLineageEntryId]
      requestBody: *sendFile
      responses: *Ingested
  /ingestFromURI:
    post:
      tags: [Ingestion]
      summary: Load a file that lies within --allow-source
      x-access: admin server-wide
      parameters: [*tableNameWithType, *batchConfigMapStr, *sourceURIStr, *segmentLineageEntryId]
      responses: *Ingested
  /segments:
    post:
      tags: [Ingestion]
      summary: Upload a segment file
      x-access: ingest on any table
      parameters: [*tableName, *tableType, *segmentName, *allowRefresh, *mergeable, *restOf, *segmentLineageEntryId, *UPLOAD_TYPE, *DOWNLOAD_URI]
      requestBody: *sendFile
      responses: *Status
  /v2/segments:
    post:
      tags: [Ingestion]
      summary: Upload a segment file
      x-access: ingest on any table
      parameters: [*tableName, *tableType, *segmentName, *allowRefresh, *mergeable, *restOf, *segmentLineageEntryId, *UPLOAD_TYPE, *DOWNLOAD_URI]
      requestBody: *sendFile
      responses: *Status
  /segments/{table}:
    parameters: [*table]
    get:
      tags: [Segments]
      summary: "The names of the segments, by type"
      x-access: read on the table
      parameters: [*type, *startTimestamp, *endTimestamp, *excludeOverlapping, *excludeReplacedSegments]
      responses: *List
    delete:
      tags: [Segments]
      summary: "Delete the named segments of one half, or all of them"
      x-access: admin on the table
      parameters: [*type, *segments, *retention]
      responses: *Status
  /segments/{table}/choose:
    parameters: [*table]
    delete:
      tags: [Segments]
      summary: "Delete the segments within a time range, of which both ends are required"
      x-access: admin on the table
      parameters: [*type, *startTimestamp, *endTimestamp, *excludeOverlapping, *retention]
      responses: *Status
  /segments/{table}/metadata:
    parameters: [*table]
    get:
      tags: [Segments]
      summary: The record of every segment
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /segments/{table}/deleted:
    parameters: [*table]
    get:
      tags: [Segments]
      summary: The deleted segments that can still be restored
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /segments/{table}/lineage:
    parameters: [*table]
    get:
      tags: [Segments]
      summary: The replacements of segments
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /segments/{table}/startReplaceSegments:
    parameters: [*table]
    post:
      tags: [Segments]
      summary: Begin to replace segments in one step
      x-access: ingest on the table
      parameters: [*type, *forceCleanup]
      requestBody: *sendReplacement
      responses: *Object
  /segments/{table}/endReplaceSegments:
    parameters: [*table]
    post:
      tags: [Segments]
      summary: Show the new segments in place of the old
      x-access: ingest on the table
      parameters: [*type, *segmentLineageEntryId]
      responses: *Status
  /segments/{table}/revertReplaceSegments:
    parameters: [*table]
    post:
      tags: [Segments]
      summary: Give up or undo a replacement
      x-access: ingest on the table
      parameters: [*type, *segmentLineageEntryId, *ignoreDeletes]
      responses: *Status
  /segments/{table}/reload:
    parameters: [*table]
    post:
      tags: [Segments]
      summary: Rebuild every segment with the current schema and config
      x-access: admin on the table
      parameters: [*type, *forceDownload]
      responses: *Object
  /segments/segmentReloadStatus/{job}:
    parameters: [*job]
    get:
      tags: [Segments]
      summary: How far a reload has come
      x-access: read on any table
      responses: *Object
  /segments/{table}/{segment}:
    parameters: [*table, *segment]
    get:
      tags: [Segments]
      summary: Download a segment file
      x-access: read on the table
      parameters: [*type]
      responses: *File
    delete:
      tags: [Segments]
      summary: Delete a segment
      x-access: admin on the table
      parameters: [*type, *retention]
      responses: *Status
  /segments/{table}/{segment}/metadata:
    parameters: [*table, *segment]
    get:
      tags: [Segments]
      summary: "A segment's record; with columns, also its columns and indexes"
      x-access: read on the table
      parameters: [*type, *columns]
      responses: *Object
  /segments/{table}/{segment}/reload:
    parameters: [*table, *segment]
    post:
      tags: [Segments]
      summary: Rebuild one segment with the current schema and config
      x-access: admin on the table
      parameters: [*type, *forceDownload]
      responses: *Object
  /segments/{table}/{segment}/restore:
    parameters: [*table, *segment]
    post:
      tags: [Segments]
      summary: Bring back a deleted segment
      x-access: admin on the table
      parameters: [*type, *ignoreDeletes]
      responses: *Status
  /tables/{table}/pauseConsumption:
    parameters: [*table]
    post:
      tags: [Consumption]
      summary: "Commit the consuming segments, and open no more"
      x-access: admin on the table
      parameters: [*comment]
      responses: *Object
  /tables/{table}/resumeConsumption:
    parameters: [*table]
    post:
      tags: [Consumption]
      summary: Open the next segments
      x-access: admin on the table
      parameters: [*consumeFrom, *keysUnmoved]
      responses: *Object
  /tables/{table}/pauseStatus:
    parameters: [*table]
    get:
      tags: [Consumption]
      summary: "Whether the table is paused, and what is still consuming"
      x-access: read on the table
      responses: *Object
  /tables/{table}/forceCommit:
    parameters: [*table]
    post:
      tags: [Consumption]
      summary: Commit consuming segments now
      x-access: admin on the table
      parameters: [*partitions, *segments]
      responses: *Object
  /tables/forceCommitStatus/{job}:
    parameters: [*job]
    get:
      tags: [Consumption]
      summary: The segments of a forced commit that are not yet DONE
      x-access: read on any table
      responses: *Object
  /tables/{table}/consumingSegmentsInfo:
    parameters: [*table]
    get:
      tags: [Consumption]
      summary: "Position, lag and health of each consumer, and of each partition of a paused table"
      x-access: read on the table
      responses: *Object
  /tables/{table}/partitions:
    parameters: [*table]
    get:
      tags: [Consumption]
      summary: "Each partition's committed offset, commits under way and lost ranges"
      x-access: read on the table
      responses: *Object
  /tables/{table}/losses:
    parameters: [*table]
    delete:
      tags: [Consumption]
      summary: "Accept the losses so far, so that answers no longer carry an exception for them"
      x-access: admin on the table
      responses: *Object
  /tables/{table}/rejectedMessages:
    parameters: [*table]
    get:
      tags: [Consumption]
      summary: "How many messages gave no row, and the latest of them with offset and reason"
      x-access: read on the table
      responses: *Object
  /reingestSegment/{segment}:
    parameters: [*segment]
    post:
      tags: [Consumption]
      summary: Have this server replay a COMMITTING segment's offsets
      x-access: admin server-wide
      responses: *Status
  /tables/{table}/timeBoundary:
    parameters: [*table]
    post:
      tags: [Hybrid tables]
      summary: "Pin the boundary to the latest offline time, or have it follow Pinot's formula"
      x-access: admin on the table
      parameters: [*mode]
      responses: *Status
    delete:
      tags: [Hybrid tables]
      summary: "Return to the default, which counts every row once"
      x-access: admin on the table
      responses: *Status
  /debug/timeBoundary/{table}:
    parameters: [*table]
    get:
      tags: [Hybrid tables]
      summary: The boundary
      x-access: read on the table
      responses: *Object
  /v2/brokers:
    get:
      tags: [Discovery]
      summary: "The brokers, by tenant and by table"
      x-access: limited read on any table
      responses: *Object
  /v2/brokers/tables:
    get:
      tags: [Discovery]
      summary: "The brokers, by raw table name"
      x-access: limited read on any table
      responses: *Object
  /v2/brokers/tables/{table}:
    parameters: [*table]
    get:
      tags: [Discovery]
      summary: A table's brokers
      x-access: limited read on the table
      parameters: [*type]
      responses: *List
  /v2/brokers/tenants:
    get:
      tags: [Discovery]
      summary: "The brokers, by tenant"
      x-access: limited read on any table
      responses: *Object
  /v2/brokers/tenants/{tenant}:
    parameters: [*tenant]
    get:
      tags: [Discovery]
      summary: The brokers of DefaultTenant
      x-access: limited read on any table
      responses: *List
  /tables/livebrokers:
    get:
      tags: [Discovery]
      summary: "The brokers, by table name with type"
      x-access: limited read on any table
      parameters: [*tables]
      responses: *Object
  /tables/{table}/livebrokers:
    parameters: [*table]
    get:
      tags: [Discovery]
      summary: The names of a table's brokers
      x-access: limited read on the table
      responses: *Names
  /tables/{table}/instances:
    parameters: [*table]
    get:
      tags: [Discovery]
      summary: A table's brokers and servers
      x-access: read on the table
      parameters: [*type]
      responses: *Object
  /databases:
    get:
      tags: [Discovery]
      summary: "The one database, default"
      x-access: limited read on any table
      responses: *Names
  /tenants:
    get:
      tags: [Discovery]
      summary: "The one tenant, DefaultTenant"
      x-access: limited read on any table
      responses: *Object
  /cluster/info:
    get:
      tags: [Cluster]
      summary: The cluster's id and leader
      x-access: read on any table
      responses: *Object
  /backup:
    post:
      tags: [Cluster]
      summary: Commit the consuming segments, and download every table as one tar file
      x-access: admin server-wide
      responses: *File
  /restore:
    post:
      tags: [Cluster]
      summary: Create the tables of a backup
      x-access: admin server-wide
      parameters:
        - {name: tableName, in: query, description: Restore only this table, schema: {type: string}}
      requestBody: *sendFile
      responses: *Object
  /alerts:
    get:
      tags: [Cluster]
      summary: What needs an operator
      x-access: read on any table
      responses: *Object
  /instances:
    get:
      tags: [Cluster]
      summary: The names of the nodes
      x-access: read server-wide
      responses: *Object
  /instances/{instance}:
    parameters: [*instance]
    get:
      tags: [Cluster]
      summary: "A node's address, roles and state"
      parameters: [*probe]
      x-access: read server-wide
      responses: *Object
    delete:
      tags: [Cluster]
      summary: Forget a server that has stopped
      x-access: admin server-wide
      responses: *Status
  /instances/{instance}/state:
    parameters: [*instance]
    put:
      tags: [Cluster]
      summary: "Drain a server, or give it segments again"
      x-access: admin server-wide
      parameters: [*state]
      responses: *Status
  /tables/{table}/rebalance:
    parameters: [*table]
    post:
      tags: [Cluster]
      summary: Spread a table evenly over the servers
      x-access: admin on the table
      parameters: [*type, *dryRun]
      responses: *Object
  /rebalanceStatus/{job}:
    parameters: [*job]
    get:
      tags: [Cluster]
      summary: How far a rebalance has come
      x-access: read on any table
      responses: *Object
  /tasks:
    get:
      tags: [Cluster]
      summary: "The latest merges, compactions and rollups, with their progress and the cause of any failure"
      x-access: read on any table
      parameters: [{name: tableName, in: query, schema: {type: string}, description: Only those of this table}]
      responses: *Object
  /periodictask/names:
    get:
      tags: [Cluster]
      summary: The names of the periodic tasks
      x-access: read on any table
      responses: *Names
  /periodictask/run:
    get:
      tags: [Cluster]
      summary: "Run a periodic task now, for every table"
      x-access: admin server-wide
      parameters: [*taskname]
      responses: *Object
