name: Tanka
role: deployer
managers: [tanka]
