//! Bills of materials, as SPDX 2.3.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Context;
use crate::diagnostic::Result;
use crate::fetch::redact;
use crate::recipe::{Recipe, Source, applicable};
use crate::repo::hosted::Locator;
use crate::spec::{DepTypes, Node};

const UNKNOWN: &str = "NOASSERTION";
const DOCUMENT: &str = "SPDXRef-DOCUMENT";

/// Describes `roots` and all that they were built with. `created` is in seconds since 1970.
pub fn document(context: &Context, name: &str, roots: &[Arc<Node>], created: i64) -> Result<Value> {
    let repos = context.repos()?;
    let mut locator = Locator::new(repos, &context.config);
    let graph = Node::closure(roots, DepTypes::ALL);
    let relation = |from: &str, kind: &str, to: &str| json!({"spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to});
    let mut relations =
        roots.iter().map(|root| id(root)).unique().map(|root| relation(DOCUMENT, "DESCRIBES", &root)).collect_vec();
    let mut packages = Vec::new();
    for node in graph.iter().rev() {
        // An installed package outlives its recipe, and its version in the recipe.
        let recipe = repos.recipe_of(node).ok();
        let source = match recipe.as_ref().filter(|it| node.external.is_none() && it.release(&node.version).is_some()) {
            Some(recipe) => locator.source(recipe, node)?,
            None => Source::None,
        };
        packages.push(package(node, recipe.as_deref(), &source));
        for link in &node.links {
            let kinds = [(DepTypes::BUILD, "BUILD_DEPENDENCY_OF"), (DepTypes::TEST, "TEST_DEPENDENCY_OF")];
            let kinds = kinds.into_iter().filter(|(types, _)| link.types.overlaps(*types));
            relations.extend(kinds.map(|(_, kind)| relation(&id(&link.node), kind, &id(node))));
            let is_needed = link.types.overlaps(DepTypes::LINK_RUN);
            relations.extend(is_needed.then(|| relation(&id(node), "DEPENDS_ON", &id(&link.node))));
        }
    }
    let identity = Sha256::digest(format!("{name} {created} {}", roots.iter().map(|root| &root.hash).join(" ")));
    Ok(json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": name,
        "documentNamespace": format!("https://spdx.org/spdxdocs/rpm-spack-{}", data_encoding::HEXLOWER.encode(&identity[..16])),
        "creationInfo": {
            "created": jiff::Timestamp::from_second(created)?.to_string(),
            "creators": [concat!("Tool: rpm-spack-", env!("CARGO_PKG_VERSION"))],
        },
        "packages": packages,
        "relationships": relations,
    }))
}

fn id(node: &Node) -> String {
    format!("SPDXRef-{}-{}", node.name, node.hash).replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

fn package(node: &Node, recipe: Option<&Recipe>, source: &Source) -> Value {
    let licences = recipe.iter().flat_map(|recipe| applicable(&recipe.licenses, node)).unique().collect_vec();
    let declared = expression(&licences);
    let origin = node.external.as_ref().map_or("", |_| ", an external");
    let mut package = json!({
        "SPDXID": id(node),
        "name": node.name,
        "versionInfo": node.version.to_string(),
        "downloadLocation": location(source).as_deref().unwrap_or(UNKNOWN),
        "filesAnalyzed": false,
        "licenseDeclared": declared.as_deref().unwrap_or(UNKNOWN),
        "comment": format!("{node}{origin}"),
    });
    let optional = [
        ("homepage", recipe.and_then(|recipe| recipe.homepage.as_deref()).map(redact).map(Value::from)),
        ("checksums", checksum(source)),
        ("licenseComments", (declared.is_none() && !licences.is_empty()).then(|| licences.iter().join("; ").into())),
        (
            "sourceInfo",
            (!node.patches.is_empty()).then(|| format!("Patches, by SHA-256: {}", node.patches.join(", ")).into()),
        ),
    ];
    optional.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| package[key] = value);
    package
}

/// Nothing unless all are made of identifiers on SPDX's list. None is guessed at.
fn expression(licences: &[&String]) -> Option<String> {
    let mode = spdx::ParseMode { allow_deprecated: true, ..spdx::ParseMode::STRICT };
    let is_listed = |text: &&String| !text.contains("Ref-") && spdx::Expression::parse_mode(text, mode).is_ok();
    match licences {
        _ if licences.is_empty() || !licences.iter().all(is_listed) => None,
        [only] => Some(only.to_string()),
        several => Some(several.iter().map(|text| format!("({text})")).join(" AND ")),
    }
}

/// Nothing for a URL with a secret in it, or one that means nothing on another machine.
fn location(source: &Source) -> Option<String> {
    let (url, text) = match source {
        Source::Archive(archive) => (archive.urls.first()?, archive.urls.first()?.clone()),
        Source::Git(git) => {
            let revision = git.commit.iter().chain(&git.tag).chain(&git.branch).next();
            let url = git.url.split('#').next().unwrap_or_default();
            (&git.url, format!("git+{url}{}", revision.map(|it| format!("@{it}")).unwrap_or_default()))
        }
        _ => return None,
    };
    let is_public = ["http://", "https://", "ftp://", "git://"].iter().any(|scheme| url.starts_with(scheme));
    (is_public && redact(url) == *url).then_some(text)
}

fn checksum(source: &Source) -> Option<Value> {
    let Source::Archive(archive) = source else { return None };
    let digest = archive.digest.as_ref()?;
    let algorithm = match digest.len() {
        32 => "MD5".into(),
        40 => "SHA1".into(),
        length => format!("SHA{}", length * 4),
    };
    Some(json!([{"algorithm": algorithm, "checksumValue": digest.to_lowercase()}]))
}
