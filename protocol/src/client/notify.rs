//! Requests about the receivers of notifications.

use reqwest::Method;

use super::{Client, ClientError, json, send};
use crate::{AddReceiver, AddedReceiver, Receiver, ReceiverId};

impl Client {
    pub async fn receivers(&self) -> Result<Vec<Receiver>, ClientError> {
        json(self.request(Method::GET, &["notifications"])).await
    }

    pub async fn add_receiver(&self, add: &AddReceiver) -> Result<AddedReceiver, ClientError> {
        json(self.request(Method::POST, &["notifications"]).json(add)).await
    }

    /// Sends it a notice now. Its `problem` says how that went.
    pub async fn test_receiver(&self, id: ReceiverId) -> Result<Receiver, ClientError> {
        json(self.request(Method::POST, &["notifications", &id.to_string(), "test"])).await
    }

    pub async fn remove_receiver(&self, id: ReceiverId) -> Result<(), ClientError> {
        send(self.request(Method::DELETE, &["notifications", &id.to_string()]))
            .await
            .map(drop)
    }
}
