//! The variables and files of other launchers work unchanged.

use russet_rdma::{Config, Link, Result, Topology};

/// `FILE` as a value stands for a file that holds `text`.
fn read(variables: &[(&str, &str)], text: &str) -> Result<Config> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let value = |name: &str| {
        variables
            .iter()
            .find(|variable| variable.0 == name)
            .map(|variable| variable.1)
    };
    Config::from_variables(&|name| {
        Some(value(name)?.replace("FILE", file.path().to_str().unwrap()))
    })
}

#[test]
fn report_2_devices_may_differ_and_rank_0_may_use_a_wildcard() {
    for [rank, devices, coordinator] in [
        ["JACCL_RANK", "JACCL_IBV_DEVICES", "JACCL_COORDINATOR"],
        ["MLX_RANK", "MLX_IBV_DEVICES", "MLX_JACCL_COORDINATOR"],
    ] {
        let text = "\u{feff}[[null, \"rdma_en4\"],\r\n [\"rdma_en5\", null]]\r\n";
        let config = read(
            &[
                (rank, "0"),
                (devices, "FILE"),
                (coordinator, "0.0.0.0:54364"),
            ],
            text,
        )
        .unwrap();
        assert_eq!(
            (config.size, config.link, &*config.coordinator),
            (2, Link::Verbs, "0.0.0.0:54364")
        );
        assert_eq!(config.devices_towards(1).unwrap(), ["rdma_en4"]);
        assert_eq!(
            Config { rank: 1, ..config }.devices_towards(0).unwrap(),
            ["rdma_en5"]
        );
    }
}

#[test]
fn hostfiles_give_the_size_the_coordinator_and_the_cables() {
    let variables = [("MLX_RANK", "1"), ("RUSSET_RDMA_HOSTFILE", "FILE")];
    let hosts = r#"[{"ssh": "a", "ips": ["192.0.2.1"], "rdma": [null, ["x", "y"]]}, {"ssh": "b", "ips": [], "rdma": [["p", "q"], null]}]"#;
    let plain = read(&variables, hosts).unwrap();
    assert_eq!(
        (&*plain.coordinator, plain.topology().unwrap()),
        ("192.0.2.1:32323", Topology::Mesh)
    );
    assert_eq!(plain.devices_towards(0).unwrap(), ["p", "q"]);
    let job = read(
        &variables,
        &format!(
            r#"{{"backend": "jaccl-ring", "envs": ["RUSSET_RDMA_LINK=TCP"], "hosts": {hosts}}}"#
        ),
    )
    .unwrap();
    assert_eq!(
        (job.link, job.topology().unwrap()),
        (Link::Tcp, Topology::Ring)
    );
    let ring = read(&variables, r#"[["192.0.2.1:5000"], ["192.0.2.2:5000"]]"#).unwrap();
    assert_eq!((ring.size, &*ring.coordinator), (2, "192.0.2.1:5000"));
}

#[test]
fn torchruns_variables_work() {
    let config = read(
        &[
            ("RANK", "2"),
            ("WORLD_SIZE", "3"),
            ("MASTER_ADDR", "::1"),
            ("MASTER_PORT", "29500"),
        ],
        "",
    )
    .unwrap();
    assert_eq!(
        (config.rank, config.size, &*config.coordinator),
        (2, 3, "[::1]:29501")
    );
}

#[test]
fn bad_settings_are_named() {
    let pair = r#"[[null, "a"], ["b", null]]"#;
    let cases = [
        (("JACCL_RANK", "2"), pair, "no rank 2 in a group of 2"),
        (("JACCL_RANK", "-1"), pair, "JACCL_RANK=-1"),
        (("RUSSET_RDMA_LINK", "udp"), pair, "\"udp\" is no link"),
        (("RUSSET_RDMA_TIMEOUT", "nan"), pair, "timeout"),
        (("RUSSET_RDMA_CHUNK_BYTES", "100"), pair, "multiple of 4096"),
        (
            ("", ""),
            r#"[[null, "a"], [null, null]]"#,
            "lists 0 devices towards rank 0",
        ),
        (("", ""), r#"[[null, "a"], ["b"]]"#, "2 by 2 matrix"),
        (
            ("", ""),
            "[[null, null], [null, null]]",
            "needs a cable between ranks 0 and 1",
        ),
        (("", ""), "[[null, 3], [4, null]]", "a cell must be"),
        (("", ""), "[]", "not 0"),
    ];
    for (variable, text, words) in cases {
        let error = read(
            &[
                variable,
                ("MLX_RANK", "0"),
                ("JACCL_IBV_DEVICES", "FILE"),
                ("JACCL_COORDINATOR", "a:1"),
            ],
            text,
        )
        .err()
        .unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
}
