<ServerManagerConfiguration>
</ServerManagerConfiguration>
