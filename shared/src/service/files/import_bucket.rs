//! The bucket's operations for an import, whose files are recorded in the archive instead of Redis.

use std::collections::HashSet;

use crate::{
    Result,
    aws::s3::{Bucket, RequestHost},
    model::{ImportedFile, PresignedUpload},
    service::RequestContext,
};

pub struct ImportBucket<'a> {
    bucket: &'a Bucket,
    context: RequestContext<'a>,
}

impl<'a> ImportBucket<'a> {
    /// Fails with 404 if the server has no bucket.
    pub fn new(context: RequestContext<'a>) -> Result<Self> {
        Ok(Self { bucket: context.backend.require_bucket()?, context })
    }

    pub fn generate_object_key(&self) -> String {
        self.bucket.generate_object_key(self.context.tenant())
    }

    pub async fn find_existing_objects(&self, object_keys: Vec<String>) -> Result<HashSet<String>> {
        self.bucket.find_existing_objects(object_keys).await
    }

    pub fn presign_upload(
        &self,
        host: &RequestHost,
        object_key: &str,
        file: &ImportedFile,
    ) -> Result<PresignedUpload> {
        self.bucket.presign_upload(host, object_key, file.size, &file.sha256, self.context.now())
    }
}
