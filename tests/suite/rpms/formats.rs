//! The readers by themselves: on damaged input, and on other people's packages.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rpm_spack::diagnostic::Result;
use rpm_spack::recipe::rpm::Root;
use rpm_spack::rpm::dependency::{Capability, Requirement};
use rpm_spack::rpm::format::{Header, Package};
use rpm_spack::rpm::{Roots, Tree, repodata};
use rpm_spack::sys::compressed::decompressed;

use super::Item::{Link, Text};
use super::Vendor;

/// All of a package, into a new directory.
pub fn unpack(package: &Path, into: &Path) -> Result<()> {
    fs::create_dir(into).unwrap();
    let roots = Roots::new(vec![Root { from: "/".into(), to: PathBuf::new() }]);
    let tree = Tree::new(into, &roots)?;
    tree.add(Package::open(package)?, &|| Ok(()))?;
    tree.finish().map(drop)
}

/// Each file's digest, permission to run and number of names, and where each link leads.
pub fn listing(vendor: &Vendor, directory: &str) -> String {
    vendor.sh(&format!(
        r#"cd {directory}; find . -type f -exec sha256sum {{}} + | sort; find . -type f -printf '%p %n\n' -perm -100 -printf '%p runs\n' | sort
        find . -type l | sort | while read -r link; do
            case $(readlink "$link") in /*) readlink "$link" ;; *) realpath -sm "/$(dirname "$link")/$(readlink "$link")" ;; esac
        done"#
    ))
}

fn damaged(random: &mut fastrand::Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        bytes[at] = random.choice([0, 0xff, b'f', bytes[at] ^ 1]).unwrap();
    }
    bytes.truncate(if random.u8(..8) == 0 { random.usize(..bytes.len()) } else { bytes.len() });
    bytes
}

#[test]
fn damaged_packages_and_metadata_never_panic_or_give_other_content() {
    let vendor = Vendor::new();
    let path = vendor.package("a", &["(b or (c >= 1 if d))"], &[("/a/b", Text("content")), ("/a/c", Link("b"))]);
    vendor.publish();
    // Without the header's digest and the compression, damage reaches the parsers behind them.
    let package = Package::open(&path).unwrap();
    let no_signatures = Header::build(62, Vec::new()).unwrap();
    let mut plain = [&fs::read(&path).unwrap()[..96], no_signatures.bytes(), package.header.bytes()].concat();
    decompressed(package.into_payload(), None).unwrap().read_to_end(&mut plain).unwrap();
    let list = vendor.sh("zcat served/repodata/*primary.xml.gz");

    let (mut random, mut read_whole) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..3000 {
        let (bytes, mut contents) = (damaged(&mut random, &plain), Vec::new());
        let outcome = Package::read(&bytes[..]).and_then(|package| {
            let files = package.header.files()?;
            package.read_files(&files, |_, content| Ok(content.read_to_end(&mut contents).map(drop)?))
        });
        assert!(outcome.is_err() || contents == b"content" || contents.is_empty());
        read_whole += usize::from(outcome.is_ok());
    }
    assert!((300..2700).contains(&read_whole), "{read_whole}");
    for _ in 0..500 {
        let packages = repodata::packages_in(&damaged(&mut random, list.as_bytes())[..]).unwrap_or_default();
        packages.iter().flat_map(|it| &it.requires).for_each(|it| _ = Requirement::of(it));
        let rich = damaged(&mut random, b"(b or (c >= 1 if d(x) else (e with f)))");
        let _ = Requirement::of(&Capability::named(String::from_utf8_lossy(&rich)));
    }
}

#[test]
#[ignore = "needs RPM_SPACK_REFERENCE, rpm and rpm2archive"]
fn public_samples_unpack_as_rpm_unpacks_them() {
    let samples =
        PathBuf::from(std::env::var_os("RPM_SPACK_REFERENCE").expect("RPM_SPACK_REFERENCE is set")).join("rpm-samples");
    let all = |pattern: &str| glob::glob(&format!("{}/**/{pattern}", samples.display())).unwrap().map(|it| it.unwrap());
    let (vendor, mut compared) = (Vendor::new(), 0);
    for (number, sample) in all("*.rpm").enumerate() {
        unpack(&sample, &vendor.site.path(format!("ours{number}")))
            .unwrap_or_else(|error| panic!("{sample:?}: {error}"));
        let header = Package::open(&sample).unwrap().header;
        for name in header.strings(1049) {
            Requirement::of(&Capability::named(String::from_utf8_lossy(name))).unwrap();
        }
        let theirs = Command::new("rpm2archive").arg("-").stdin(fs::File::open(&sample).unwrap()).output().unwrap();
        if theirs.status.success() {
            vendor.site.write("theirs.tgz", theirs.stdout);
            vendor.sh(&format!("mkdir theirs{number}; tar -xf theirs.tgz -C theirs{number}"));
            assert_eq!(
                listing(&vendor, &format!("ours{number}")),
                listing(&vendor, &format!("theirs{number}")),
                "{sample:?}"
            );
            compared += 1;
        }
    }
    assert_eq!((all("*.rpm").count(), compared), (22, 22));

    let count = |index: PathBuf| {
        let list = repodata::primary_in(&fs::read(&index).unwrap()[..]).unwrap();
        repodata::packages_in(&fs::read(index.parent().unwrap().with_file_name(list.href)).unwrap()[..]).unwrap().len()
    };
    assert_eq!(all("repomd.xml").map(count).collect::<Vec<_>>(), [0, 1, 2, 2, 1, 4]);
}

#[test]
#[ignore = "needs rpmbuild and rpm2archive, 13 GB of disk and two minutes"]
fn files_over_4_gib_are_read_and_written() {
    let vendor = Vendor::new();
    vendor.sh(
        "mkdir -p trees/big/opt; cd trees/big/opt; truncate -s 4200M a; echo end >>a; ln a b; echo small >c; ln -s c d",
    );
    super::needs_tools::rpmbuild(&vendor, "big", "w1.zstdio", "");
    unpack(&vendor.site.path("served/big.rpm"), &vendor.site.path("ours")).unwrap();
    assert_eq!(
        vendor.sh("cmp ours/opt/b trees/big/opt/a; stat -c %h ours/opt/a; cat ours/opt/d; rm -r ours"),
        "2\nsmall\n"
    );

    let copy = |name: &'static str| (name.trim_start_matches("trees/big"), super::Item::Copy(name));
    vendor.package(
        "again",
        &[],
        &["trees/big/opt/a", "trees/big/opt/b", "trees/big/opt/c", "trees/big/opt/d"].map(copy),
    );
    let script =
        "rpm --root $PWD/root -i --nosignature $PWD/served/again*; cmp root/opt/b trees/big/opt/a; cat root/opt/d";
    assert_eq!(vendor.sh(script), "small\n");
}
