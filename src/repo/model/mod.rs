//! Asks a language model over HTTP. It is the only part that opens a socket.

mod protocol;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::Serialize;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{RootCerts, TlsConfig};

pub use protocol::{Protocol, Question, Reply};

use crate::limits;
use crate::support::{redact, text};

pub struct Model {
    pub name: String,
    pub protocol: Protocol,
    url: String,
    pub key: Option<String>,
    agent: ureq::Agent,
    /// The server refused the newer fields of OpenAI's API.
    is_plain: bool,
}

/// One request.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The pause before the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_ms: Option<u64>,
}

impl Model {
    /// From the `MODEL_*` variables. `None` where none is set.
    pub fn from_environment(key: Option<String>, seconds: u64) -> Result<Option<Self>, String> {
        let set = |value: Option<String>| value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let [name, endpoint, protocol] =
            ["MODEL_NAME", "MODEL_ENDPOINT", "MODEL_PROTOCOL"].map(|name| set(std::env::var(name).ok()));
        let key = set(key);
        let (name, endpoint) = match (name, endpoint) {
            (Some(name), Some(endpoint)) => (name, endpoint),
            (None, None) if key.is_none() && protocol.is_none() => return Ok(None),
            _ => {
                return Err(
                    "a model needs both MODEL_NAME and MODEL_ENDPOINT; set them, or unset every MODEL_ variable".into(),
                );
            }
        };
        let protocol = match protocol.map(|word| word.to_lowercase()).as_deref() {
            None | Some("openai" | "openai-compatible") => Protocol::OpenAi,
            Some("anthropic") => Protocol::Anthropic,
            Some(_) => return Err("MODEL_PROTOCOL is not known; set it to openai or anthropic".into()),
        };
        let uri = endpoint.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or("MODEL_ENDPOINT is no URL; give one that starts with https:// or http://")?;
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err("MODEL_KEY holds a character that a header cannot; set it again".into());
        }
        #[allow(deprecated, reason = "the other provider adds a long C build for one optional feature")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        // A redirect would take the key to another host.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_global(Some(Duration::from_secs(seconds)));
        Ok(Some(Self {
            name,
            protocol,
            url: protocol.url(&endpoint),
            key,
            agent: config.build().into(),
            is_plain: false,
        }))
    }

    /// The text without the key. A server may echo it.
    pub fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "***"))
    }

    pub fn endpoint(&self) -> String {
        self.without_key(&redact::url(&self.url))
    }

    fn post(&self, question: &Question) -> Result<(u16, HeaderMap, String), ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        for (name, value) in self.protocol.headers(self.key.as_deref()) {
            request = request.header(name, value);
        }
        let (head, mut body) = request.send(self.protocol.body(&self.name, question, self.is_plain))?.into_parts();
        let text = body.with_config().limit(limits::MODEL_REPLY_BYTES).lossy_utf8(true).read_to_string()?;
        Ok((head.status.as_u16(), head.headers, text))
    }

    /// Retries as both makers' clients do: twice, after a fault of the connection, 408, 409, 429 or 5xx.
    pub fn ask(&mut self, question: &Question) -> (Option<Reply>, Vec<Attempt>) {
        let (mut attempts, mut retries) = (Vec::new(), 0);
        loop {
            let (status, headers, fault) = match self.post(question) {
                Ok((status @ 200..=299, _, body)) => {
                    let reply = self.protocol.reply(&body);
                    let error = reply.is_none().then(|| format!("the reply is not of the {} protocol", self.protocol));
                    attempts.push(Attempt { status: Some(status), error, waited_ms: None });
                    return (reply, attempts);
                }
                Ok((status, headers, body)) => (Some(status), headers, protocol::fault(&body)),
                Err(error) => (None, HeaderMap::new(), error.to_string()),
            };
            let error = Some(text::cut(&redact::command(&self.without_key(&fault)), 300).to_owned());
            let simplifies = matches!(status, Some(400 | 422)) && self.protocol == Protocol::OpenAi && !self.is_plain;
            let pause = pause(status, &headers, retries).filter(|_| retries < limits::MODEL_RETRIES && !simplifies);
            attempts.push(Attempt { status, error, waited_ms: pause.map(|pause| pause.as_millis() as u64) });
            match pause {
                _ if simplifies => self.is_plain = true,
                Some(pause) => {
                    retries += 1;
                    std::thread::sleep(pause);
                }
                None => return (None, attempts),
            }
        }
    }
}

/// How long to wait before the next try; `None` if there is none.
fn pause(status: Option<u16>, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let passes = matches!(status, None | Some(408 | 409 | 429 | 500..));
    if !header("x-should-retry").and_then(|word| word.parse().ok()).unwrap_or(passes) {
        return None;
    }
    let number = |name| header(name)?.parse::<f64>().ok();
    let date = || {
        Some(
            httpdate::parse_http_date(header("retry-after")?)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()?
                .as_secs_f64(),
        )
    };
    let asked = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(date);
    let jitter =
        1.0 - f64::from(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros() % 250)) / 1000.0;
    let backoff = (0.5 * f64::from(1 << retries)).min(8.0) * jitter;
    Some(Duration::from_secs_f64(asked.filter(|seconds| (0.0..=60.0).contains(seconds)).unwrap_or(backoff)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_decides_on_a_retry_within_a_minute() {
        let ms = |status, header: Option<(&'static str, &str)>| {
            let headers =
                header.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).into_iter().collect();
            pause(status, &headers, 1).map(|pause| pause.as_millis())
        };
        assert_eq!([ms(Some(401), None), ms(Some(503), Some(("x-should-retry", "false")))], [None, None]);
        assert_eq!(ms(Some(429), Some(("retry-after", "7"))), Some(7000));
        assert_eq!(ms(Some(529), Some(("retry-after-ms", "250"))), Some(250));
        for backoff in
            [ms(None, None), ms(Some(429), Some(("retry-after", "3600"))), ms(Some(408), Some(("retry-after", "NaN")))]
        {
            assert!((750..=1000).contains(&backoff.unwrap()));
        }
    }
}
