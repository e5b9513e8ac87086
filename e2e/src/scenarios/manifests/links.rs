//! Every relative link in the Markdown leads to a file, and every anchor to a heading.

use std::{collections::BTreeSet, fs, path::Path};

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::files::{self, File};

/// The anchors that GitHub gives the headings.
fn anchors(markdown: &str) -> BTreeSet<String> {
    let (mut anchors, mut title) = (BTreeSet::new(), String::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) | Event::Code(text) => title.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let kept = title.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
                let stem = kept.collect::<String>().to_lowercase().replace(' ', "-");
                let (mut anchor, mut repeats) = (stem.clone(), 0);
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{stem}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

/// The page's links that lead nowhere, each with its place.
fn broken(page: &File) -> Vec<String> {
    // `[words]` alone is prose, but `[words][label]` is meant as a link.
    let undefined = |link: BrokenLink| {
        (link.link_type == LinkType::Reference).then(|| (format!("[{}]", link.reference).into(), "".into()))
    };
    let parser = Parser::new_with_broken_link_callback(&page.text, Options::ENABLE_TABLES, Some(undefined));
    let mut broken = Vec::new();
    for (event, range) in parser.into_offset_iter() {
        let targets: Vec<String> = match event {
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => continue,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => vec![dest_url.to_string()],
            Event::Html(html) | Event::InlineHtml(html) => {
                let values = [" href=\"", " src=\""].into_iter().flat_map(|attribute| html.split(attribute).skip(1));
                values.filter_map(|value| value.split('"').next()).map(String::from).collect()
            }
            _ => continue,
        };
        let nowhere = targets.into_iter().filter(|target| !target.contains(':') && !resolves(page, target));
        broken.extend(nowhere.map(|target| format!("{}: {target}", page.place(range.start))));
    }
    broken
}

fn resolves(page: &File, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    if file.is_empty() {
        return anchors(&page.text).contains(anchor);
    }
    let path = match file.strip_prefix('/') {
        Some(from_root) => files::root().join(from_root),
        None => files::root().join(Path::new(&page.path).with_file_name("")).join(file),
    };
    if anchor.is_empty() || !file.ends_with(".md") {
        return path.exists();
    }
    fs::read_to_string(path).is_ok_and(|text| anchors(&text).contains(anchor))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let pages = files::markdown().unwrap();
    assert!(pages.iter().any(|page| page.path == "docs/concepts.md"));
    let broken: Vec<_> = pages.iter().flat_map(broken).collect();
    assert!(broken.is_empty(), "these lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = fs::read_to_string(files::root().join("README.md")).unwrap();
    for page in files::markdown().unwrap().iter().filter(|page| page.path.starts_with("docs/")) {
        assert!(readme.contains(&format!("]({})", page.path)), "README.md has no link to {}", page.path);
    }
}

#[test]
fn a_link_to_nowhere_is_noticed() {
    let text = "\
# Scale, park & `upgrade`
## Twice
## Twice
[a](#scale-park--upgrade) [b](#twice-1) [c](../LICENSE) [d](concepts.md#resources) [e](https://example.org/#a) [prose]
`[f](in-code.md)` [g](#twice-2) [h](missing.md)

| [i](concepts.md#missing) | ![j](missing.svg) |
|---|---|
| [k][undefined] | <img src=\"missing.png\"> |
";
    let expected = [
        "5: #twice-2",
        "5: missing.md",
        "7: concepts.md#missing",
        "7: missing.svg",
        "9: [undefined]",
        "9: missing.png",
    ];
    let page = File { path: "docs/a.md".into(), text: text.into() };
    assert_eq!(broken(&page), expected.map(|it| format!("docs/a.md:{it}")));
}
